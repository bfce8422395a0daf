//! ZeroMQ with CURVE, built from source and linked statically: the part of `zmq.h` that
//! `pilothouse-transport` uses. It is a crate of its own so that the slow build seldom runs.

mod nacl;

use std::ffi::{c_char, c_int, c_long, c_short, c_void};

pub use nacl::{public_key, random_key};

pub const REP: c_int = 4;
pub const DEALER: c_int = 5;
pub const ROUTER: c_int = 6;

pub const LINGER: c_int = 17;
pub const RECONNECT_IVL: c_int = 18;
pub const BACKLOG: c_int = 19;
pub const RECONNECT_IVL_MAX: c_int = 21;
pub const MAXMSGSIZE: c_int = 22;
pub const SNDHWM: c_int = 23;
pub const RCVHWM: c_int = 24;
pub const LAST_ENDPOINT: c_int = 32;
pub const IPV6: c_int = 42;
pub const CURVE_SERVER: c_int = 47;
pub const CURVE_PUBLICKEY: c_int = 48;
pub const CURVE_SECRETKEY: c_int = 49;
pub const CURVE_SERVERKEY: c_int = 50;
pub const ZAP_DOMAIN: c_int = 55;
pub const HANDSHAKE_IVL: c_int = 66;
pub const CONNECT_TIMEOUT: c_int = 79;
pub const TCP_MAXRT: c_int = 80;

pub const DONTWAIT: c_int = 1;
pub const SNDMORE: c_int = 2;
pub const POLLIN: c_short = 1;

#[repr(C, align(8))]
pub struct Msg(pub [u8; 64]);

#[repr(C)]
pub struct PollItem {
    pub socket: *mut c_void,
    pub fd: c_int,
    pub events: c_short,
    pub revents: c_short,
}

unsafe extern "C" {
    pub safe fn zmq_ctx_new() -> *mut c_void;
    pub safe fn zmq_errno() -> c_int;
    pub safe fn zmq_strerror(number: c_int) -> *const c_char;
    pub fn zmq_ctx_shutdown(context: *mut c_void) -> c_int;
    pub fn zmq_ctx_term(context: *mut c_void) -> c_int;
    pub fn zmq_socket(context: *mut c_void, kind: c_int) -> *mut c_void;
    pub fn zmq_close(socket: *mut c_void) -> c_int;
    pub fn zmq_setsockopt(socket: *mut c_void, name: c_int, at: *const u8, size: usize) -> c_int;
    pub fn zmq_getsockopt(socket: *mut c_void, name: c_int, at: *mut u8, size: &mut usize)
    -> c_int;
    pub fn zmq_bind(socket: *mut c_void, endpoint: *const c_char) -> c_int;
    pub fn zmq_connect(socket: *mut c_void, endpoint: *const c_char) -> c_int;
    pub fn zmq_send(socket: *mut c_void, at: *const u8, size: usize, flags: c_int) -> c_int;
    pub fn zmq_poll(items: *mut PollItem, count: c_int, milliseconds: c_long) -> c_int;
    pub fn zmq_msg_init(message: *mut Msg) -> c_int;
    pub fn zmq_msg_recv(message: *mut Msg, socket: *mut c_void, flags: c_int) -> c_int;
    pub fn zmq_msg_data(message: *mut Msg) -> *const u8;
    pub fn zmq_msg_size(message: *const Msg) -> usize;
    pub fn zmq_msg_more(message: *const Msg) -> c_int;
    pub fn zmq_msg_gets(message: *const Msg, property: *const c_char) -> *const c_char;
    pub fn zmq_msg_close(message: *mut Msg) -> c_int;
    pub fn zmq_z85_encode(to: *mut c_char, from: *const u8, size: usize) -> *mut c_char;
    pub fn zmq_z85_decode(to: *mut u8, from: *const c_char) -> *mut u8;
}
