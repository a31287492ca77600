//! Solving one ground program many times, under different assumptions.

use std::cell::Cell;
use std::ffi::c_void;
use std::marker::PhantomData;
use std::ptr;
use std::rc::Rc;

use super::{Control, check, slice, sys};
use crate::base::budget::Budget;
use crate::base::error::{Error, Result};

/// clingo's number for an atom, from 1.
pub type Atom = sys::Atom;
/// An atom's number, with a minus sign for its default negation.
pub type Literal = sys::Literal;

/// Takes the ground rules of a [`Solver`].
pub struct Backend<'a>(*mut sys::Backend, PhantomData<&'a Control>);

// SAFETY, in each method: the backend is open, and clingo copies the arrays.
impl Backend<'_> {
    pub fn atom(&mut self) -> Result<Atom> {
        let mut atom = 0;
        check(unsafe { sys::clingo_backend_add_atom(self.0, ptr::null_mut(), &mut atom) })?;
        Ok(atom)
    }

    /// Leaves an atom without rules free, so that an assumption can give it either value.
    pub fn open(&mut self, atom: Atom) -> Result<()> {
        check(unsafe { sys::clingo_backend_external(self.0, atom, sys::EXTERNAL_FREE) })
    }

    pub fn rule(&mut self, choice: bool, head: &[Atom], body: &[Literal]) -> Result<()> {
        check(unsafe { sys::clingo_backend_rule(self.0, choice, head.as_ptr(), head.len(), body.as_ptr(), body.len()) })
    }

    /// `head :- bound <= #sum { weight : literal }`
    pub fn weight_rule(&mut self, head: Atom, bound: i32, body: impl Iterator<Item = (Literal, i32)>) -> Result<()> {
        let body: Vec<_> = body.map(|(literal, weight)| sys::WeightedLiteral { literal, weight }).collect();
        check(unsafe { sys::clingo_backend_weight_rule(self.0, false, &head, 1, bound, body.as_ptr(), body.len()) })
    }
}

/// What to do after a stable model.
pub enum Next<L> {
    Stop,
    /// Look for another, in which one of these literals holds. The demand lasts until the search ends.
    Demand(Vec<L>),
}

pub struct Solver<'a> {
    control: Control,
    /// clingo keeps this address, so it is dropped after the control.
    interrupt: Rc<Interrupt<'a>>,
}

/// Lets the budget stop a search from inside, with no second thread.
struct Interrupt<'a> {
    budget: &'a Budget,
    stopped: Cell<Option<Error>>,
}

impl<'a> Solver<'a> {
    pub fn new(budget: &'a Budget, load: impl FnOnce(&mut Backend) -> Result<()>) -> Result<Solver<'a>> {
        let interrupt = Rc::new(Interrupt { budget, stopped: Cell::new(None) });
        let solver = Solver { control: Control::new(&["--models=0", "--enum-mode=record"])?, interrupt };
        let hooks = sys::Propagator { decide: Some(decide), ..Default::default() };
        let (control, data) = (solver.control.raw, Rc::as_ptr(&solver.interrupt).cast_mut().cast());
        let mut backend = ptr::null_mut();
        // SAFETY: clingo copies the hooks, the interrupt outlives the control, and the backend is used only while open.
        unsafe {
            check(sys::clingo_control_register_propagator(control, &hooks, data, false))?;
            check(sys::clingo_control_backend(control, &mut backend))?;
            check(sys::clingo_backend_begin(backend))?;
            let mut open = Backend(backend, PhantomData);
            load(&mut open)?;
            // The solver numbers atoms of its own from the last one in a rule that it kept. An atom past
            // that one, whose rules were all dropped, would be read as one of them.
            let last = open.atom()?;
            open.rule(false, &[last], &[])?;
            check(sys::clingo_backend_end(backend))?;
        }
        Ok(solver)
    }

    /// Shows `visit` stable models that hold the assumptions, each as a test of literals, until it has had enough.
    pub fn solve(
        &mut self,
        assumptions: &[Literal],
        mut visit: impl FnMut(&dyn Fn(Literal) -> bool) -> Next<Literal>,
    ) -> Result<()> {
        let mut search = self.search(assumptions)?;
        while let Some(model) = search.next_model()? {
            match visit(&|literal| model.holds(literal)) {
                Next::Demand(clause) if !clause.is_empty() => model.demand(&clause)?,
                _ => break,
            }
        }
        Ok(())
    }

    /// Some of the assumptions that no stable model holds together, or nothing if one holds them all.
    pub fn core(&mut self, assumptions: &[Literal]) -> Result<Option<Vec<Literal>>> {
        let mut search = self.search(assumptions)?;
        if search.next_model()?.is_some() {
            return Ok(None);
        }
        let (mut core, mut length) = (ptr::null(), 0);
        // SAFETY: the search has ended, and the core is copied before its handle is closed.
        check(unsafe { sys::clingo_solve_handle_core(search.handle, &mut core, &mut length) })?;
        Ok(Some(unsafe { slice(core, length) }.to_vec()))
    }

    fn search(&mut self, assumptions: &[Literal]) -> Result<Search<'_>> {
        self.interrupt.budget.check()?;
        let (mode, mut handle) = (sys::SOLVE_MODE_YIELD, ptr::null_mut());
        let (literals, length) = (assumptions.as_ptr(), assumptions.len());
        // SAFETY: clingo copies the assumptions, and `Search` borrows the solver until it closes the handle.
        check(unsafe {
            sys::clingo_control_solve(self.control.raw, mode, literals, length, None, ptr::null_mut(), &mut handle)
        })?;
        Ok(Search { handle, stopped: &self.interrupt.stopped })
    }
}

/// Called before each decision of the search, which it leaves to clingo.
unsafe extern "C" fn decide(
    _thread: u32,
    _assignment: *const c_void,
    fallback: Literal,
    interrupt: *mut c_void,
    decision: *mut Literal,
) -> bool {
    // SAFETY: `interrupt` is the solver's own, and clingo passes a place for the decision.
    let interrupt = unsafe {
        *decision = fallback;
        &*interrupt.cast::<Interrupt>()
    };
    interrupt.budget.check().map_err(|limit| interrupt.stopped.set(Some(limit))).is_ok()
}

struct Search<'a> {
    handle: *mut sys::SolveHandle,
    stopped: &'a Cell<Option<Error>>,
}

impl Search<'_> {
    fn next_model(&mut self) -> Result<Option<Model<'_>>> {
        let mut model = ptr::null();
        // SAFETY: the handle is open, and the previous model's borrow has ended.
        let succeeded = unsafe {
            sys::clingo_solve_handle_resume(self.handle) && sys::clingo_solve_handle_model(self.handle, &mut model)
        };
        self.stopped.take().map_or_else(|| check(succeeded), Err)?;
        Ok((!model.is_null()).then_some(Model(model, PhantomData)))
    }
}

impl Drop for Search<'_> {
    fn drop(&mut self) {
        // SAFETY: the handle is open, and no model of it is left.
        unsafe { sys::clingo_solve_handle_close(self.handle) };
    }
}

struct Model<'a>(*const sys::Model, PhantomData<&'a ()>);

// SAFETY, in each method: the model lives until the search resumes, which its borrow prevents.
impl Model<'_> {
    fn holds(&self, literal: Literal) -> bool {
        let mut holds = false;
        unsafe { sys::clingo_model_is_true(self.0, literal, &mut holds) };
        holds
    }

    fn demand(&self, clause: &[Literal]) -> Result<()> {
        let mut context = ptr::null_mut();
        check(unsafe { sys::clingo_model_context(self.0, &mut context) })?;
        check(unsafe { sys::clingo_solve_control_add_clause(context, clause.as_ptr(), clause.len()) })
    }
}
