"""The declarations of esqlake/cluster.h, for ctypes."""

from ctypes import (
    CDLL,
    CFUNCTYPE,
    POINTER,
    Structure,
    c_bool,
    c_char,
    c_char_p,
    c_size_t,
    c_uint32,
    c_uint64,
    c_void_p,
)

from . import _native

Send = CFUNCTYPE(c_bool, c_void_p, c_void_p, c_size_t)
SendParcel = CFUNCTYPE(c_bool, c_void_p, c_uint32, c_void_p, c_size_t)
Run = CFUNCTYPE(None, c_void_p, c_void_p)
DropParcel = CFUNCTYPE(None, c_void_p, c_uint64)


class Bytes(Structure):
    _fields_ = (("data", c_void_p), ("size", c_size_t))


class Input(Structure):
    _fields_ = (("bytes", Bytes), ("parcel", c_uint64), ("is_lost", c_bool))


class Call(Structure):
    _fields_ = (
        ("node", c_size_t),
        ("fragment", Bytes),
        ("inputs", POINTER(Input)),
        ("input_count", c_size_t),
        ("receive", Send),
        ("receive_parcel", CFUNCTYPE(c_bool, c_void_p, c_uint32, c_uint64)),
        ("failure", c_char * 512),
        ("is_out_of_memory", c_bool),
    )


class Cluster(Structure):
    _fields_ = (
        ("nodes", POINTER(c_char_p)),
        ("is_managed", c_bool),
        ("run", Run),
        ("drop_parcel", DropParcel),
        ("user", c_void_p),
    )


class Reply(Structure):
    _fields_ = (
        ("send", Send),
        ("send_parcel", SendParcel),
        ("user", c_void_p),
        ("await_turn", c_void_p),
    )


library = CDLL(_native.library_path())
library.esqlake_query_cancel.argtypes = (c_void_p,)
library.esqlake_query_distribute.argtypes = (c_void_p, POINTER(Cluster), c_void_p)
library.esqlake_query_run_fragment.argtypes = (
    c_void_p,
    Bytes,
    POINTER(Bytes),
    c_size_t,
    POINTER(Reply),
    c_void_p,
)
