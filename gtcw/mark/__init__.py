"""The mark: keys, sites, their colours and the test on them."""
