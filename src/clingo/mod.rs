//! The one safe wrapper over clingo's C interface.
#![allow(unsafe_code)]

mod allocator;
pub mod ground;
mod message;
mod solver;
mod sys;

use std::cell::RefCell;
use std::ffi::{CStr, CString, c_char, c_int, c_uint, c_void};
use std::ptr;
use std::rc::Rc;

pub use self::allocator::Allocator;
pub use self::message::{Message, MessageKind};
pub use self::solver::{Atom, Backend, Literal, Next, Solver};
use crate::base::error::{Error, Result};

/// A grounding can log one message for each instance of a rule.
const MOST_MESSAGES: c_uint = 1000;

/// One instance of clingo. It stays on the thread that made it.
pub struct Control {
    raw: *mut sys::Control,
    /// Warnings, and the details of errors. clingo keeps this address, so it is freed only after the control.
    log: Rc<RefCell<Vec<Message>>>,
}

impl Control {
    /// Takes options as clingo's command line does.
    pub fn new(options: &[&str]) -> Result<Control> {
        // With its equivalence preprocessing, clingo 5.6 to 5.8 can lose a stable model.
        let options = ["--eq=0"].iter().chain(options).map(|&option| c_string(option)).collect::<Result<Vec<_>>>()?;
        let options: Vec<*const c_char> = options.iter().map(|option| option.as_ptr()).collect();
        let (log, mut raw) = (Rc::new(RefCell::new(Vec::new())), ptr::null_mut());
        let data = Rc::as_ptr(&log).cast_mut().cast();
        // SAFETY: the options outlive the call, and the log outlives the control.
        check(unsafe {
            sys::clingo_control_new(options.as_ptr(), options.len(), record, data, MOST_MESSAGES, &mut raw)
        })?;
        Ok(Control { raw, log })
    }
}

impl Drop for Control {
    fn drop(&mut self) {
        // SAFETY: the control is ours, and nothing that borrows it is left.
        unsafe { sys::clingo_control_free(self.raw) }
    }
}

unsafe extern "C" fn record(code: c_int, text: *const c_char, log: *mut c_void) {
    // SAFETY: `log` is the control's own, and clingo passes a C string.
    let (log, text) = unsafe { (&*log.cast::<RefCell<Vec<Message>>>(), string(text)) };
    log.borrow_mut().push(Message::logged(code, &text));
}

/// Turns the status of a call into a result. clingo keeps the last error for each thread.
fn check(succeeded: bool) -> Result<()> {
    if succeeded {
        return Ok(());
    }
    // SAFETY: the message is null or a C string, which lives until this thread's next error.
    let (code, message) = unsafe { (sys::clingo_error_code(), string(sys::clingo_error_message())) };
    Err(match code {
        sys::ERROR_BAD_ALLOC => Error::limit("clingo ran out of memory"),
        _ => Error::new(message),
    })
}

fn c_string(text: impl Into<Vec<u8>>) -> Result<CString> {
    CString::new(text).map_err(|_| Error::new("clingo cannot read text that holds a NUL character"))
}

/// # Safety
/// `text` is null or a C string.
unsafe fn string(text: *const c_char) -> String {
    if text.is_null() { String::new() } else { unsafe { CStr::from_ptr(text) }.to_string_lossy().into_owned() }
}

/// clingo passes a null pointer for an empty array, which a Rust slice may not hold.
///
/// # Safety
/// Unless `length` is 0, `items` points at that many items, which live for `'a`.
unsafe fn slice<'a, T>(items: *const T, length: usize) -> &'a [T] {
    if length == 0 { &[] } else { unsafe { std::slice::from_raw_parts(items, length) } }
}
