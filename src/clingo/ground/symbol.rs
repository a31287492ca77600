//! clingo's ground terms. It interns them for the life of the process, so they outlive any grounding.

use std::ffi::{CStr, c_char};
use std::ptr::null;

use crate::clingo::slice;
use crate::clingo::sys::{self, *};

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[repr(transparent)]
pub struct Symbol(sys::Symbol);

pub enum Value {
    Integer(i32),
    Text(&'static str),
    /// A constant has no arguments, and a tuple has the empty name. `negated` is strong negation.
    Function {
        name: &'static str,
        negated: bool,
        arguments: &'static [Symbol],
    },
    Infimum,
    Supremum,
}

impl Symbol {
    /// # Safety
    /// clingo must have made `symbol`.
    pub(super) unsafe fn from_clingo(symbol: sys::Symbol) -> Symbol {
        Symbol(symbol)
    }

    pub fn value(self) -> Value {
        let (mut number, mut name, mut negated, mut arguments, mut count) = (0, null(), false, null(), 0);
        // SAFETY: the symbol is clingo's, each call fits its type and so cannot fail, and what they return is interned.
        unsafe {
            match clingo_symbol_type(self.0) {
                sys::SYMBOL_NUMBER => {
                    clingo_symbol_number(self.0, &mut number);
                    Value::Integer(number)
                }
                sys::SYMBOL_STRING => {
                    clingo_symbol_string(self.0, &mut name);
                    Value::Text(text(name))
                }
                sys::SYMBOL_FUNCTION => {
                    clingo_symbol_name(self.0, &mut name);
                    clingo_symbol_is_negative(self.0, &mut negated);
                    clingo_symbol_arguments(self.0, &mut arguments, &mut count);
                    Value::Function { name: text(name), negated, arguments: slice(arguments.cast(), count) }
                }
                sys::SYMBOL_INFIMUM => Value::Infimum,
                _ => Value::Supremum,
            }
        }
    }

    /// The arguments of a function or a tuple.
    pub fn arguments(self) -> &'static [Symbol] {
        if let Value::Function { arguments, .. } = self.value() { arguments } else { &[] }
    }
}

unsafe fn text(pointer: *const c_char) -> &'static str {
    unsafe { CStr::from_ptr(pointer) }.to_str().expect("clingo was given UTF-8")
}
