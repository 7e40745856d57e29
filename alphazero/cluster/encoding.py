"""Messages between ranks as bytes: JSON, and arrays in the safetensors format. Nothing in one can run code.

A message is any nesting of dataclasses, named tuples, containers and arrays. Its receiver names the type that it
expects, and msgspec builds that type and no other.
"""

import json
from typing import Any, TypeVar

import msgspec
import numpy as np
import safetensors.numpy

from alphazero.system.storage import Arrays

Message = TypeVar("Message")

_LENGTH_BYTES = 8


def encode(message: object) -> bytes:
    """Return the length of the JSON, the JSON, and then the arrays, to which the JSON refers by name."""
    arrays: Arrays = {}

    def set_aside(array: Any) -> str:
        arrays[str(len(arrays))] = np.asarray(array, order="C")
        return str(len(arrays) - 1)

    text = json.dumps(msgspec.to_builtins(message, enc_hook=set_aside)).encode()
    return len(text).to_bytes(_LENGTH_BYTES) + text + safetensors.numpy.save(arrays)


def decode(data: bytes, kind: type[Message]) -> Message:
    """Undo `encode`."""
    end = _LENGTH_BYTES + int.from_bytes(data[:_LENGTH_BYTES])
    arrays = safetensors.numpy.load(data[end:])
    return msgspec.convert(json.loads(data[_LENGTH_BYTES:end]), kind, dec_hook=lambda _, name: arrays[name])
