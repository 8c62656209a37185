"""Telemetry logs: each record is a big-endian Unix time in microseconds, then one frame."""

from collections.abc import Container, Iterator

from barnowl.mavlink.codec import Codec, Message, find_frame, frame_id

_STAMP_BYTES = 8


def tlog_record(utc_s: float, frame: bytes) -> bytes:
    # pymavlink reads the lowest two bits as a link number.
    return (round(utc_s * 1e6) & ~3).to_bytes(_STAMP_BYTES, "big") + frame


def read_tlog(data: bytes, wanted: Container[int] | None = None) -> Iterator[tuple[float, Message]]:
    """Each good frame with its record's time, which can step either way. Junk and a cut-off end are passed over."""
    codec = Codec(0, 0)
    start, end = find_frame(data, _STAMP_BYTES, whole=True)
    while end is not None:
        frame = data[start:end]
        if wanted is None or frame_id(frame) in wanted:
            yield int.from_bytes(data[start - _STAMP_BYTES : start], "big") / 1e6, codec.unpack(frame)
        start, end = find_frame(data, end + _STAMP_BYTES, whole=True)
