//! clingo's grounder: from the text of a program to ground rules over numbered atoms.

mod symbol;
mod thread;

use std::ffi::{c_char, c_int, c_void};
use std::ptr::null;

use rustc_hash::FxHashMap;
use smallvec::SmallVec;

pub use self::symbol::{Symbol, Value};
use self::thread::CancelToken;
use super::sys::{self, *};
use super::{Control, Message, MessageKind, c_string, check, slice};
use crate::base::budget::Budget;
use crate::base::error::{Error, ErrorKind, Result};

/// A rule over clingo's atoms, which count from 1. A negative number in the body is a negated atom.
pub struct Rule {
    pub head: SmallVec<[u32; 2]>,
    pub is_choice: bool,
    pub body: SmallVec<[i32; 4]>,
    /// The bound and the weights of a weight rule.
    pub weight_body: Option<Box<(i32, Vec<i32>)>>,
    /// The argument of the last `@` call before this rule was made. A rule whose body starts with `0=@at(7)` has 7.
    pub mark: Option<u32>,
}

/// The value that `#external` gives an atom without rules.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum External {
    False,
    True,
    Free,
    /// False, whatever another `#external` says.
    Released,
}

#[derive(Default)]
pub struct Instantiation {
    pub rules: Vec<Rule>,
    pub externals: Vec<(u32, External)>,
    /// The atoms that have a name. The others are clingo's own.
    pub names: Vec<(u32, Symbol)>,
    pub warnings: Vec<Message>,
    /// The first error. With one, the rules are incomplete.
    pub rejection: Option<Message>,
}

impl Instantiation {
    fn size(&self) -> usize {
        self.rules.len() + self.externals.len()
    }
}

/// What the callbacks share.
struct Listener<'a> {
    found: Instantiation,
    mark: Option<u32>,
    most_rules: usize,
    cancel: &'a CancelToken,
}

impl Listener<'_> {
    /// Whether to go on, as a callback tells clingo.
    fn proceed(&self) -> bool {
        self.found.size() <= self.most_rules && !self.cancel.is_requested()
    }
}

/// Grounds a program, unless that takes more than `most_rules` rules. `blame` adds to the error of a grounding that
/// was cut short, given an atom of the largest predicate and that predicate's size.
pub fn ground(
    text: String,
    most_rules: usize,
    budget: &Budget,
    blame: impl FnOnce(Error, Symbol, usize) -> Error,
) -> Result<Instantiation> {
    let (found, stop) = thread::run(budget, move |control, cancel| instantiate(control, text, most_rules, cancel))?;
    let too_large = || Error::limit(format!("the ground program passes the limit of {most_rules} rules"));
    match (stop.or_else(|| (found.size() > most_rules).then(too_large)), found) {
        (None, found) => Ok(found),
        (Some(error), found) => Err(match largest(&found.names) {
            Some((atom, count)) => blame(error, atom, count),
            None => error,
        }),
    }
}

fn instantiate(control: &Control, text: String, most_rules: usize, cancel: &CancelToken) -> Result<Instantiation> {
    let mut listener = Listener { found: Instantiation::default(), mark: None, most_rules, cancel };
    let text = c_string(text)?;
    let data = (&raw mut listener).cast::<c_void>();
    let base = Part { name: c"base".as_ptr(), parameters: null(), size: 0 };
    let observer = Observer {
        rule: Some(on_rule),
        weight_rule: Some(on_weight_rule),
        external: Some(on_external),
        ..Observer::default()
    };
    // SAFETY: the callbacks run only within these calls, which the listener outlives.
    let status = check(unsafe {
        clingo_control_register_observer(control.raw, &observer, true, data)
            && clingo_control_add(control.raw, base.name, null(), 0, text.as_ptr())
            && clingo_control_ground(control.raw, &base, 1, on_call, data)
    });
    cancel.acknowledge();
    let (errors, warnings): (Vec<_>, _) =
        control.log.take().into_iter().partition(|one| one.kind == MessageKind::Error);
    let rejection = match status {
        Err(error) if error.kind() == ErrorKind::Limit => return Err(error),
        // An overflow is thrown, where other errors are logged.
        Err(error) if listener.proceed() => {
            errors.into_iter().next().or_else(|| Some(Message::thrown(error.message())))
        }
        _ => None,
    };
    Ok(Instantiation { names: names(control), warnings, rejection, ..listener.found })
}

fn names(control: &Control) -> Vec<(u32, Symbol)> {
    let (mut names, mut atoms, mut at, mut valid) = (Vec::new(), null(), 0, false);
    // SAFETY: the table belongs to the control, and each position is read only once it is known to be valid.
    unsafe {
        let mut more = clingo_control_symbolic_atoms(control.raw, &mut atoms)
            && clingo_symbolic_atoms_begin(atoms, null(), &mut at);
        while more && clingo_symbolic_atoms_is_valid(atoms, at, &mut valid) && valid {
            let (mut symbol, mut literal) = (0, 0);
            more = clingo_symbolic_atoms_symbol(atoms, at, &mut symbol)
                && clingo_symbolic_atoms_literal(atoms, at, &mut literal)
                && clingo_symbolic_atoms_next(atoms, at, &mut at);
            if more && literal > 0 {
                names.push((literal as u32, Symbol::from_clingo(symbol)));
            }
        }
    }
    names
}

/// An atom of the predicate that has the most, and how many it has.
fn largest(names: &[(u32, Symbol)]) -> Option<(Symbol, usize)> {
    let mut sizes = FxHashMap::default();
    for &(_, symbol) in names {
        if let Value::Function { name, arguments, .. } = symbol.value() {
            sizes.entry((name, arguments.len())).or_insert((symbol, 0)).1 += 1;
        }
    }
    sizes.into_iter().max_by_key(|&(predicate, (_, count))| (count, predicate)).map(|(_, largest)| largest)
}

// SAFETY, for each callback: `data` is the listener that `instantiate` registered, and clingo passes arrays with
// their lengths.

unsafe extern "C" fn on_rule(
    is_choice: bool,
    head: *const Atom,
    heads: usize,
    body: *const Literal,
    literals: usize,
    data: *mut c_void,
) -> bool {
    let (listener, head, body) = unsafe { (&mut *data.cast::<Listener>(), slice(head, heads), slice(body, literals)) };
    let (head, body) = (SmallVec::from_slice(head), SmallVec::from_slice(body));
    listener.found.rules.push(Rule { head, is_choice, body, weight_body: None, mark: listener.mark });
    listener.proceed()
}

unsafe extern "C" fn on_weight_rule(
    is_choice: bool,
    head: *const Atom,
    heads: usize,
    bound: i32,
    body: *const WeightedLiteral,
    literals: usize,
    data: *mut c_void,
) -> bool {
    let (listener, head, body) = unsafe { (&mut *data.cast::<Listener>(), slice(head, heads), slice(body, literals)) };
    let (body, weights) = body.iter().filter(|one| one.weight != 0).map(|one| (one.literal, one.weight)).unzip();
    let weight_body = Some(Box::new((bound, weights)));
    listener.found.rules.push(Rule { head: head.into(), is_choice, body, weight_body, mark: listener.mark });
    listener.proceed()
}

unsafe extern "C" fn on_external(atom: Atom, kind: c_int, data: *mut c_void) -> bool {
    let listener = unsafe { &mut *data.cast::<Listener>() };
    let value = match kind {
        sys::EXTERNAL_FREE => External::Free,
        sys::EXTERNAL_TRUE => External::True,
        sys::EXTERNAL_RELEASE => External::Released,
        _ => External::False,
    };
    listener.found.externals.push((atom, value));
    listener.proceed()
}

unsafe extern "C" fn on_call(
    _: *const c_void,
    _: *const c_char,
    arguments: *const sys::Symbol,
    count: usize,
    data: *mut c_void,
    answer: SymbolCallback,
    answer_data: *mut c_void,
) -> bool {
    let (listener, arguments) = unsafe { (&mut *data.cast::<Listener>(), slice(arguments, count)) };
    if let Some(Value::Integer(mark)) = arguments.first().map(|&symbol| unsafe { Symbol::from_clingo(symbol) }.value())
    {
        listener.mark = Some(mark as u32);
    }
    let mut zero = 0;
    unsafe { clingo_symbol_create_number(0, &mut zero) };
    (unsafe { answer(&zero, 1, answer_data) }) && listener.proceed()
}
