"""Finds the end of an unframed binary Thrift message, independently of the code under test."""

import struct
from typing import BinaryIO

STOP, STRING, STRUCT, MAP, SET, LIST = 0, 11, 12, 13, 14, 15
FIXED_WIDTHS = {2: 1, 3: 1, 4: 8, 6: 2, 8: 4, 10: 8, 16: 16}


def read_message(stream: BinaryIO) -> tuple[str, bytes]:
    """The next message's method name and all of its bytes. Raises EOFError if the stream ends first."""
    message = bytearray()

    def take(count: int) -> bytes:
        data = stream.read(count)
        if len(data) < count:
            raise EOFError("the stream ended before the message did")
        message.extend(data)
        return data

    def take_size() -> int:
        return int(struct.unpack(">I", take(4))[0])

    def skip(kind: int) -> None:
        if kind == STRING:
            take(take_size())
        elif kind == STRUCT:
            while (field_kind := take(1)[0]) != STOP:
                take(2)
                skip(field_kind)
        elif kind in (MAP, SET, LIST):
            element_kinds = take(2 if kind == MAP else 1)
            for _ in range(take_size()):
                for element_kind in element_kinds:
                    skip(element_kind)
        else:
            take(FIXED_WIDTHS[kind])

    if take(4)[:2] != b"\x80\x01":
        raise ValueError("not an unframed message in Thrift's strict binary protocol")
    method = take(take_size()).decode()
    take(4)
    skip(STRUCT)
    return method, bytes(message)
