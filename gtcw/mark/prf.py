"""The keyed pseudorandom function that every scheme draws from."""

import hmac

import numpy as np
from cryptography.hazmat.primitives.ciphers import Cipher, algorithms, modes
from numpy.typing import ArrayLike, NDArray


class Prf:
    """AES-256 on whole arrays, under a subkey of its own for each purpose."""

    def __init__(self, secret: bytes, purpose: str) -> None:
        subkey = hmac.digest(secret, purpose.encode(), "sha256")
        # ECB is the bare block cipher: one independent output for each input.
        self._cipher = Cipher(algorithms.AES(subkey), modes.ECB())

    def __call__(self, first: ArrayLike, second: ArrayLike = 0) -> NDArray[np.uint64]:
        """64 random bits for each pair of unsigned 64-bit inputs, which broadcast."""
        blocks = np.empty((*np.broadcast(first, second).shape, 2), "<u8")
        blocks[..., 0] = first
        blocks[..., 1] = second
        output = np.empty(blocks.size + 2, "<u8")  # the library wants room for one more block
        self._cipher.encryptor().update_into(
            blocks.reshape(-1).view(np.uint8).data, output.view(np.uint8).data
        )
        return output[:-2].reshape(blocks.shape)[..., 0]
