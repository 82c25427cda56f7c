"""`attngrade grade`: the trusted side, which repairs, judges and records."""
