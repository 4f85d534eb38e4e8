import stat

import pytest
from hypothesis import given
from hypothesis import strategies as st

from gtcw.errors import GtcwError
from gtcw.mark.keys import Key, NoKeyError, load_keys, parse_keys

STORED = (
    "gtcw-key format=1 label=test fingerprint=5ab8c392 "
    "secret=000102030405060708090a0b0c0d0e0f101112131415161718191a1b1c1d1e1f\n"
)


def test_a_stored_key_is_still_read_and_written(key):
    assert parse_keys(STORED, "test") == [key]
    assert key.reveal() == STORED


def test_a_key_file_is_private_and_never_overwritten(tmp_path):
    key = Key.generate("team-a")
    path = key.save(tmp_path / "new" / "a.key")
    assert stat.S_IMODE(path.stat().st_mode) == 0o600
    with pytest.raises(GtcwError, match="never overwritten"):
        Key.generate().save(path)
    assert Key.load(path) == key
    assert list(path.parent.iterdir()) == [path]


def test_a_file_comes_before_the_variable_and_that_before_the_config_folder(key, key_file, monkeypatch):
    with pytest.raises(NoKeyError):
        Key.load()
    own, shared = Key.generate(), Key.generate()
    own.save()
    assert Key.load() == own
    monkeypatch.setenv("GTCW_KEY", shared.reveal())
    assert Key.load() == shared
    assert Key.load(key_file) == key


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16"])
def test_several_keys_are_read_as_windows_saves_them(key, tmp_path, encoding):
    other = Key.generate("retired")
    path = tmp_path / "all.key"
    path.write_text(f"# ours\n{key.reveal()}\n  {other.reveal()}", encoding, newline="\r\n")
    assert load_keys(path) == [key, other]


def test_the_secret_is_in_no_repr_and_no_error(key):
    assert "secret" not in repr(key)
    with pytest.raises(GtcwError) as refused:
        Key.load(key.reveal())
    assert key.secret.hex() not in str(refused.value)


@given(st.integers(0, len(STORED) - 2), st.text(max_size=2))
def test_a_damaged_key_is_refused_and_not_quoted(key, place, replacement):
    try:
        keys = parse_keys(STORED[:place] + replacement + STORED[place + 1 :], "test")
    except GtcwError as error:
        keys, message = [key], str(error)
    else:
        message = ""
    assert [parsed.secret for parsed in keys] == [key.secret]
    assert "0a0b0c" not in message
