//! Fluents, actions and observations.

use rustc_hash::{FxHashMap, FxHashSet};
use smallvec::SmallVec;

use super::{Reserved, unknown};
use crate::base::error::{Error, Result};
use crate::base::source::Span;
use crate::base::term::TermId;
use crate::ground::process::{Fluent, FluentId, FluentKind, Instance};
use crate::ground::program::{AtomId, GroundProgram};

/// What a declaration makes of an atom.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Role {
    Now,
    Next,
    Action,
    ActionFluent,
}

impl Role {
    pub fn describe(self) -> &'static str {
        match self {
            Role::Now => "a fluent's current value",
            Role::Next => "a fluent's next value",
            Role::Action => "an action",
            Role::ActionFluent => "an action fluent",
        }
    }
}

/// The predicate, as a constant and an arity, and the key that the instances of a multi-valued fluent share.
type Group = (TermId, usize, Option<TermId>);

#[derive(Default)]
pub struct Signature {
    instances: FxHashMap<TermId, (Instance, Option<Group>, Span)>,
    groups: FxHashMap<Group, FluentId>,
    roles: FxHashMap<AtomId, (Role, Span)>,
    observed: FxHashSet<AtomId>,
}

impl Signature {
    pub fn instance(&self, name: TermId) -> Option<Instance> {
        self.instances.get(&name).map(|&(instance, ..)| instance)
    }

    /// An atom's role, and the declaration that gave it.
    pub fn role(&self, atom: AtomId) -> Option<(Role, Span)> {
        self.roles.get(&atom).copied()
    }

    pub fn fluent(
        &mut self,
        program: &mut GroundProgram,
        name: TermId,
        kind: Option<TermId>,
        origin: Span,
    ) -> Result<()> {
        let (functor, arguments) = atom_parts(program, name, Reserved::StateFluent, origin)?;
        let key = match kind.filter(|&kind| !matches!(program.terms.parts(kind), Some(("bool", [])))) {
            Some(kind) => Some(key(program, kind, origin)?),
            None => None,
        };
        let group = key.map(|key| (program.terms.compound(&functor, &[]), arguments.len(), key));
        if let Some(&(_, earlier, first)) = self.instances.get(&name) {
            let message = || format!("the fluent `{}` is declared in two ways", program.terms.show(name));
            return if earlier == group { Ok(()) } else { Err(twice(message(), origin, first)) };
        }
        let mut timed = |time, role| {
            let time = program.terms.integer(time);
            let term = program.terms.compound(&functor, &[&arguments[..], &[time]].concat());
            self.assign(program, term, role, origin).map(|(atom, _)| atom)
        };
        let (now, next) = (timed(0, Role::Now)?, timed(1, Role::Next)?);
        let initially = program.terms.compound("initially", &[name]);
        let instance = Instance { name, now, next, initially: program.atom(initially) };
        self.instances.insert(name, (instance, group, origin));

        let fluents = &mut program.process.fluents;
        let mut create = |kind| fluents.push(Fluent { instances: Vec::new(), kind, origin });
        let fluent = match group {
            Some(group) => *self.groups.entry(group).or_insert_with(|| create(FluentKind::Multivalued)),
            None => create(FluentKind::Boolean),
        };
        fluents[fluent].instances.push(instance);
        Ok(())
    }

    pub fn action(&mut self, program: &mut GroundProgram, name: TermId, kind: Reserved, origin: Span) -> Result<()> {
        atom_parts(program, name, kind, origin)?;
        let role = if kind == Reserved::Action { Role::Action } else { Role::ActionFluent };
        if let (atom, true) = self.assign(program, name, role, origin)? {
            let process = &mut program.process;
            if role == Role::Action { &mut process.actions } else { &mut process.action_fluents }.push(atom);
        }
        Ok(())
    }

    pub fn observation(&mut self, program: &mut GroundProgram, name: TermId, origin: Span) -> Result<()> {
        atom_parts(program, name, Reserved::Observation, origin)?;
        let atom = program.atom(name);
        if self.observed.insert(atom) {
            program.process.observations.push(atom);
        }
        Ok(())
    }

    /// Gives an atom its one role, and says whether that is new.
    fn assign(
        &mut self,
        program: &mut GroundProgram,
        name: TermId,
        role: Role,
        origin: Span,
    ) -> Result<(AtomId, bool)> {
        let atom = program.atom(name);
        match self.roles.insert(atom, (role, origin)) {
            Some((earlier, first)) if earlier != role => {
                let (name, one, other) = (program.show(atom), earlier.describe(), role.describe());
                Err(twice(format!("`{name}` is declared both as {one} and as {other}"), origin, first))
            }
            earlier => Ok((atom, earlier.is_none())),
        }
    }

    pub fn sort(&self, program: &mut GroundProgram, warn: impl Fn(Error)) {
        let mut process = std::mem::take(&mut program.process);
        for atoms in [&mut process.actions, &mut process.action_fluents, &mut process.observations] {
            atoms.sort_by_cached_key(|&atom| program.show(atom));
        }
        let is_constant = |fluent: &&Fluent| {
            let name = program.terms.parts(fluent.instances[0].name);
            fluent.kind == FluentKind::Multivalued && name.is_some_and(|(_, arguments)| arguments.is_empty())
        };
        if let Some(fluent) = process.fluents.iter().find(is_constant) {
            let name = program.terms.show(fluent.instances[0].name);
            let warning = Error::warning(format!("`{name}` is the only value of its fluent, so it must always hold"));
            let help = "the values of a multi-valued fluent share a predicate, as `light(red)` and `light(green)` do";
            warn(warning.at(fluent.origin).help(help));
        }
        program.process = process;
    }

    /// The error for a term that stands where a declared fluent must.
    pub fn no_fluent(&self, program: &GroundProgram, name: TermId) -> Error {
        let text = program.terms.show(name);
        let mut instances = program.process.instances();
        let atom = program.find_atom(name);
        match instances.clone().find(|instance| atom == Some(instance.now) || atom == Some(instance.next)) {
            Some(instance) => Error::new(format!("`{text}` is not a declared fluent"))
                .help(format!("here a fluent has no time argument: write `{}`", program.terms.show(instance.name))),
            None => unknown(&text, "a declared fluent", instances.by_ref().map(|one| program.terms.show(one.name))),
        }
    }
}

fn twice(message: String, second: Span, first: Span) -> Error {
    let error = Error::new(message).at(second);
    if first == second { error } else { error.label(first, "the other declaration") }
}

fn atom_parts(
    program: &GroundProgram,
    term: TermId,
    declared: Reserved,
    origin: Span,
) -> Result<(String, SmallVec<[TermId; 4]>)> {
    let refuse = |reason: &str| {
        let error = Error::new(format!("`{}` cannot be declared: {reason}", program.terms.show(term)));
        Err(error.at(origin).help(format!("write {}", declared.usage())))
    };
    match program.terms.parts(term) {
        None | Some(("" | "," | "." | "[|]" | "[]", _)) => refuse("it is not an atom"),
        Some((name, arguments)) => {
            let arity = arguments.len() + usize::from(declared == Reserved::StateFluent);
            if declared != Reserved::Observation && Reserved::of(name, arity).is_some() {
                return refuse(&format!("its atoms would belong to the reserved predicate `{name}/{arity}`"));
            }
            Ok((name.to_owned(), arguments.into()))
        }
    }
}

/// The key of a multi-valued fluent, from the second argument of `state_fluent`.
fn key(program: &GroundProgram, kind: TermId, origin: Span) -> Result<Option<TermId>> {
    match program.terms.parts(kind) {
        Some(("multivalued", [])) => Ok(None),
        Some(("multivalued", &[key])) => Ok(Some(key)),
        _ => Err(Error::new(format!("`{}` is not a kind of fluent", program.terms.show(kind)))
            .at(origin)
            .help(format!("write {}", Reserved::StateFluent.usage()))),
    }
}
