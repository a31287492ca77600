//! The part of `clingo.h` that we use. Names of functions are clingo's, and so is the order of each struct's fields.

use std::ffi::{c_char, c_int, c_uint, c_void};

pub type Atom = u32;
pub type Literal = i32;
pub type Symbol = u64;

macro_rules! opaque {
    ($($name:ident),*) => {$(
        #[repr(C)]
        pub struct $name([u8; 0]);
    )*};
}

opaque!(Backend, Control, Model, SolveControl, SolveHandle, SymbolicAtoms);

pub const ERROR_BAD_ALLOC: c_int = 3;

pub const WARNING_OPERATION_UNDEFINED: c_int = 0;
pub const WARNING_RUNTIME_ERROR: c_int = 1;

pub const SYMBOL_INFIMUM: c_int = 0;
pub const SYMBOL_NUMBER: c_int = 1;
pub const SYMBOL_STRING: c_int = 4;
pub const SYMBOL_FUNCTION: c_int = 5;

pub const EXTERNAL_FREE: c_int = 0;
pub const EXTERNAL_TRUE: c_int = 1;
pub const EXTERNAL_RELEASE: c_int = 3;

pub const SOLVE_MODE_YIELD: c_uint = 2;

#[repr(C)]
pub struct WeightedLiteral {
    pub literal: Literal,
    pub weight: i32,
}

#[repr(C)]
pub struct Part {
    pub name: *const c_char,
    pub parameters: *const Symbol,
    pub size: usize,
}

/// The user's pointer, which clingo passes back to a callback.
type Data = *mut c_void;
/// A callback that we always leave null.
type Unused = Option<unsafe extern "C" fn()>;

type Logger = unsafe extern "C" fn(code: c_int, message: *const c_char, Data);
pub type SymbolCallback = unsafe extern "C" fn(*const Symbol, usize, Data) -> bool;
type GroundCallback = unsafe extern "C" fn(
    location: *const c_void,
    name: *const c_char,
    arguments: *const Symbol,
    size: usize,
    Data,
    SymbolCallback,
    Data,
) -> bool;
type RuleCallback = unsafe extern "C" fn(choice: bool, *const Atom, usize, *const Literal, usize, Data) -> bool;
type WeightRuleCallback =
    unsafe extern "C" fn(choice: bool, *const Atom, usize, bound: i32, *const WeightedLiteral, usize, Data) -> bool;
type DecideCallback =
    unsafe extern "C" fn(thread: u32, assignment: *const c_void, fallback: Literal, Data, *mut Literal) -> bool;

#[repr(C)]
#[derive(Default)]
pub struct Propagator {
    pub init: Unused,
    pub propagate: Unused,
    pub undo: Unused,
    pub check: Unused,
    pub decide: Option<DecideCallback>,
}

#[repr(C)]
#[derive(Default)]
pub struct Observer {
    pub init_program: Unused,
    pub begin_step: Unused,
    pub end_step: Unused,
    pub rule: Option<RuleCallback>,
    pub weight_rule: Option<WeightRuleCallback>,
    pub minimize: Unused,
    pub project: Unused,
    pub output_atom: Unused,
    pub output_term: Unused,
    pub external: Option<unsafe extern "C" fn(Atom, kind: c_int, Data) -> bool>,
    pub assume: Unused,
    pub heuristic: Unused,
    pub acyc_edge: Unused,
    pub theory_term_number: Unused,
    pub theory_term_string: Unused,
    pub theory_term_compound: Unused,
    pub theory_element: Unused,
    pub theory_atom: Unused,
    pub theory_atom_with_guard: Unused,
}

unsafe extern "C" {
    pub fn clingo_error_code() -> c_int;
    pub fn clingo_error_message() -> *const c_char;

    pub fn clingo_symbol_create_number(number: c_int, symbol: *mut Symbol);
    pub fn clingo_symbol_type(symbol: Symbol) -> c_int;
    pub fn clingo_symbol_number(symbol: Symbol, number: *mut c_int) -> bool;
    pub fn clingo_symbol_name(symbol: Symbol, name: *mut *const c_char) -> bool;
    pub fn clingo_symbol_string(symbol: Symbol, string: *mut *const c_char) -> bool;
    pub fn clingo_symbol_is_negative(symbol: Symbol, negative: *mut bool) -> bool;
    pub fn clingo_symbol_arguments(symbol: Symbol, arguments: *mut *const Symbol, size: *mut usize) -> bool;

    pub fn clingo_symbolic_atoms_begin(atoms: *const SymbolicAtoms, signature: *const u64, at: *mut u64) -> bool;
    pub fn clingo_symbolic_atoms_is_valid(atoms: *const SymbolicAtoms, at: u64, valid: *mut bool) -> bool;
    pub fn clingo_symbolic_atoms_symbol(atoms: *const SymbolicAtoms, at: u64, symbol: *mut Symbol) -> bool;
    pub fn clingo_symbolic_atoms_literal(atoms: *const SymbolicAtoms, at: u64, literal: *mut Literal) -> bool;
    pub fn clingo_symbolic_atoms_next(atoms: *const SymbolicAtoms, at: u64, next: *mut u64) -> bool;

    pub fn clingo_backend_begin(backend: *mut Backend) -> bool;
    pub fn clingo_backend_end(backend: *mut Backend) -> bool;
    pub fn clingo_backend_add_atom(backend: *mut Backend, symbol: *mut Symbol, atom: *mut Atom) -> bool;
    pub fn clingo_backend_external(backend: *mut Backend, atom: Atom, kind: c_int) -> bool;
    pub fn clingo_backend_rule(
        backend: *mut Backend,
        choice: bool,
        head: *const Atom,
        head_size: usize,
        body: *const Literal,
        body_size: usize,
    ) -> bool;
    pub fn clingo_backend_weight_rule(
        backend: *mut Backend,
        choice: bool,
        head: *const Atom,
        head_size: usize,
        bound: i32,
        body: *const WeightedLiteral,
        body_size: usize,
    ) -> bool;

    pub fn clingo_model_is_true(model: *const Model, literal: Literal, result: *mut bool) -> bool;
    pub fn clingo_model_context(model: *const Model, control: *mut *mut SolveControl) -> bool;
    pub fn clingo_solve_control_add_clause(control: *mut SolveControl, clause: *const Literal, size: usize) -> bool;

    pub fn clingo_solve_handle_resume(handle: *mut SolveHandle) -> bool;
    pub fn clingo_solve_handle_model(handle: *mut SolveHandle, model: *mut *const Model) -> bool;
    pub fn clingo_solve_handle_core(handle: *mut SolveHandle, core: *mut *const Literal, size: *mut usize) -> bool;
    pub fn clingo_solve_handle_close(handle: *mut SolveHandle) -> bool;

    pub fn clingo_control_new(
        arguments: *const *const c_char,
        size: usize,
        logger: Logger,
        data: Data,
        message_limit: c_uint,
        control: *mut *mut Control,
    ) -> bool;
    pub fn clingo_control_free(control: *mut Control);
    pub fn clingo_control_add(
        control: *mut Control,
        name: *const c_char,
        parameters: *const *const c_char,
        size: usize,
        program: *const c_char,
    ) -> bool;
    pub fn clingo_control_ground(
        control: *mut Control,
        parts: *const Part,
        size: usize,
        callback: GroundCallback,
        data: Data,
    ) -> bool;
    pub fn clingo_control_solve(
        control: *mut Control,
        mode: c_uint,
        assumptions: *const Literal,
        size: usize,
        notify: Unused,
        data: Data,
        handle: *mut *mut SolveHandle,
    ) -> bool;
    pub fn clingo_control_backend(control: *mut Control, backend: *mut *mut Backend) -> bool;
    pub fn clingo_control_symbolic_atoms(control: *const Control, atoms: *mut *const SymbolicAtoms) -> bool;
    pub fn clingo_control_register_observer(
        control: *mut Control,
        observer: *const Observer,
        replace: bool,
        data: Data,
    ) -> bool;
    pub fn clingo_control_register_propagator(
        control: *mut Control,
        propagator: *const Propagator,
        data: Data,
        sequential: bool,
    ) -> bool;
}
