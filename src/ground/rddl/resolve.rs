//! From the blocks of a syntax tree to a [`Task`]: types, objects, pvariables, their values and their CPFs.

use rustc_hash::FxHashMap;

use super::dependencies;
use super::task::{Form, Pvariable, PvariableId, Range, Task, Tuple, Type, TypeId};
use super::typing::Kind;
use super::value::Value;
use crate::base::error::{Error, Result, nearest};
use crate::syntax::rddl::{self as tree, Blocks, Domain, Facts, Instance, Name, Role};

/// The blocks that make one task.
pub struct Chosen<'b, 'a> {
    pub domain: &'b Domain<'a>,
    pub instance: &'b Instance<'a>,
    facts: Vec<&'b Facts<'a>>,
}

impl<'b, 'a> Chosen<'b, 'a> {
    /// The one instance, and the blocks that it names.
    pub fn among(blocks: &'b Blocks<'a>, warn: &impl Fn(Error)) -> Result<Chosen<'b, 'a>> {
        let instance = match &blocks.instances[..] {
            [instance] => instance,
            [] => {
                return Err(Error::new("the RDDL files have no `instance` block")
                    .help("give the files of the domain and of an instance together"));
            }
            [first, second, ..] => {
                let error = Error::new("the RDDL files have more than one instance: give one");
                return Err(error.at(second.name.span).label(first.name.span, "another instance"));
            }
        };
        let name = instance.facts.domain.unwrap_or(instance.name);
        let domain = block("domain", name, &blocks.domains, |domain| domain.name, warn)?;
        let mut facts = vec![&instance.facts];
        if let Some(name) = instance.non_fluents {
            facts.insert(0, &block("non-fluents", name, &blocks.non_fluents, |block| block.name, warn)?.facts);
        } else if let Some(unread) = blocks.non_fluents.first() {
            let help = format!("add `non-fluents = {};` to the instance", unread.name.text);
            return Err(Error::new("the instance does not name this block").at(unread.name.span).help(help));
        }
        Ok(Chosen { domain, instance, facts })
    }
}

/// The block with a name. Published instances often misname theirs, so the only one of its kind will do too.
fn block<'b, 'a, T>(
    kind: &str,
    wanted: Name,
    blocks: &'b [T],
    name: impl Fn(&T) -> Name<'a>,
    warn: &impl Fn(Error),
) -> Result<&'b T> {
    let mut named = blocks.iter().filter(|block| name(block).text == wanted.text);
    match (named.next(), named.next(), blocks) {
        (Some(first), Some(second), _) => Err(twice(name(second), name(first))),
        (Some(block), ..) => Ok(block),
        (None, _, [only]) => {
            let (wanted_text, own) = (wanted.text, name(only).text);
            let message = format!("no `{kind}` block is named `{wanted_text}`, so `{own}` is read in its place");
            warn(Error::warning(message).at(wanted.span));
            Ok(only)
        }
        _ => Err(Error::new(format!("no `{kind}` block is named `{}`", wanted.text))
            .at(wanted.span)
            .help("give the file that has it together with the instance")),
    }
}

pub fn twice(second: Name, first: Name) -> Error {
    Error::new(format!("`{}` is defined twice", second.text)).at(second.span).label(first.span, "the first time")
}

pub fn unknown<'k>(name: Name, what: &str, known: impl IntoIterator<Item = &'k str>) -> Error {
    let error = Error::new(format!("`{}` is not {what}", name.text)).at(name.span);
    match nearest(name.text, known) {
        Some(near) => error.help(format!("did you mean `{near}`?")),
        None => error,
    }
}

#[derive(Default)]
pub struct Resolver<'a> {
    pub task: Task<'a>,
    types: FxHashMap<&'a str, TypeId>,
    pub pvariables: FxHashMap<&'a str, PvariableId>,
    /// The variables in scope, the outermost first.
    pub scope: Vec<(&'a str, TypeId)>,
}

pub fn resolve<'a>(Chosen { domain, instance, facts }: &Chosen<'_, 'a>) -> Result<Task<'a>> {
    let mut resolver = Resolver::default();
    domain.types.iter().try_for_each(|declared| resolver.declare_type(declared))?;
    facts.iter().flat_map(|facts| &facts.objects).try_for_each(|objects| resolver.add_objects(objects))?;
    domain.pvariables.iter().try_for_each(|declared| resolver.declare_pvariable(declared))?;
    domain.cpfs.iter().try_for_each(|cpf| resolver.define(cpf))?;
    facts.iter().flat_map(|facts| &facts.values).try_for_each(|value| resolver.assign(value, Role::NonFluent))?;
    instance.start.iter().try_for_each(|value| resolver.assign(value, Role::State))?;

    let no_reward = || Error::new("this domain has no `reward`").at(domain.name.span);
    resolver.task.reward = Some(resolver.expression(domain.reward.as_ref().ok_or_else(no_reward)?, Kind::Number)?);
    resolver.task.preconditions = resolver.conditions(&domain.preconditions)?;
    resolver.task.invariants = resolver.conditions(&domain.invariants)?;
    resolver.task.terminations = resolver.conditions(domain.terminations.iter().chain(&instance.termination))?;
    resolver.task.order = dependencies::order(&resolver.task)?;
    Ok(resolver.task)
}

impl<'a> Resolver<'a> {
    fn declare_type(&mut self, declared: &tree::Objects<'a>) -> Result<()> {
        let id = self.task.types.push(Type { name: declared.of, objects: Default::default() });
        match self.types.insert(declared.of.text, id) {
            Some(first) => Err(twice(declared.of, self.task.types[first].name)),
            None => self.add_objects(declared),
        }
    }

    fn add_objects(&mut self, objects: &tree::Objects<'a>) -> Result<()> {
        let of = self.find_type(objects.of)?;
        for name in &objects.names {
            let object = self.task.objects.insert_full(name.text).0 as u32;
            if !self.task.types[of].objects.insert(object) {
                let message = format!("the type `{}` has `{}` twice", objects.of.text, name.text);
                return Err(Error::new(message).at(name.span));
            }
        }
        Ok(())
    }

    pub fn find_type(&self, name: Name) -> Result<TypeId> {
        let missing = || unknown(name, "a type of objects or of enum values", self.types.keys().copied());
        self.types.get(name.text).copied().ok_or_else(missing)
    }

    pub fn find_object(&self, name: Name, of: TypeId) -> Result<u32> {
        let Type { name: Name { text: kind, .. }, objects } = &self.task.types[of];
        let object = self.task.objects.get_index_of(name.text).map(|object| object as u32);
        object.filter(|object| objects.contains(object)).ok_or_else(|| {
            unknown(name, &format!("of the type `{kind}`"), objects.iter().map(|&it| self.task.objects[it as usize]))
        })
    }

    /// The pvariable with a name, which must take so many arguments.
    pub fn find_pvariable(&self, name: Name, arguments: usize) -> Result<PvariableId> {
        let missing = || unknown(name, "a declared pvariable", self.pvariables.keys().copied());
        let id = *self.pvariables.get(name.text).ok_or_else(missing)?;
        let declared = &self.task.pvariables[id];
        check_arity(name, declared.parameters.len(), arguments)
            .map_err(|error| error.label(declared.name.span, "declared here"))?;
        Ok(id)
    }

    fn declare_pvariable(&mut self, declared: &tree::Pvariable<'a>) -> Result<()> {
        let &tree::Pvariable { name, role, .. } = declared;
        let range = match declared.range.text {
            "bool" => Range::Boolean,
            "int" => Range::Integer,
            "real" if matches!(role, Role::NonFluent | Role::Intermediate) => Range::Real,
            "real" => {
                return Err(Error::new(format!("`{}` is a real-valued fluent, which is not supported", name.text))
                    .at(name.span)
                    .note("state, action and observation fluents can be Boolean, enum or bounded integers"));
            }
            _ => Range::Objects(self.find_type(declared.range)?),
        };
        if matches!(range, Range::Objects(of) if self.task.types[of].objects.is_empty()) {
            return Err(
                Error::new(format!("the type `{}` has no objects", declared.range.text)).at(declared.range.span)
            );
        }
        let parameters = declared.parameters.iter().map(|&of| self.find_type(of)).collect::<Result<_>>()?;
        let default = match (&declared.default, range) {
            (Some(default), _) => Some(self.constant(default, range)?),
            (None, Range::Objects(_)) if role == Role::Action => {
                return Err(Error::new(format!("the action fluent `{}` needs a default", name.text)).at(name.span));
            }
            (None, Range::Objects(_)) => None,
            (None, _) => Some(Value::ZERO),
        };
        let assigned = FxHashMap::default();
        let id = self.task.pvariables.push(Pvariable { name, parameters, role, range, default, assigned, cpf: None });
        self.pvariables.insert(name.text, id).map_or(Ok(()), |first| Err(twice(name, self.task.pvariables[first].name)))
    }

    pub fn constant(&mut self, written: &tree::Expression<'a>, range: Range) -> Result<Value> {
        let value = match (&written.form, range) {
            (tree::Form::Application { name, is_primed: false, arguments }, Range::Objects(of))
                if arguments.is_empty() =>
            {
                return Ok(Value::of_index(self.find_object(*name, of)? as usize));
            }
            _ => self.expression(written, Kind::of(range))?.form,
        };
        match value {
            Form::Constant(value) if range == Range::Integer && value.as_integer().is_none() => {
                Err(Error::new(format!("expected an integer, not {value}")).at(written.span))
            }
            Form::Constant(value) => Ok(value),
            _ => Err(Error::new("expected a constant").at(written.span)),
        }
    }

    fn assign(&mut self, assignment: &tree::Assignment<'a>, role: Role) -> Result<()> {
        let tree::Assignment { name, arguments, value } = assignment;
        let id = self.find_pvariable(*name, arguments.len())?;
        let declared = &self.task.pvariables[id];
        if declared.role != role {
            let what = if role == Role::State { "a state fluent" } else { "a non-fluent" };
            let error = Error::new(format!("`{}` is not {what}, so it cannot be given a value here", name.text));
            return Err(error.at(name.span).label(declared.name.span, "declared here"));
        }
        let objects = arguments.iter().zip(&declared.parameters).map(|(&object, &of)| self.find_object(object, of));
        let tuple: Tuple = objects.collect::<Result<_>>()?;
        let value = self.constant(value, declared.range)?;
        if self.task.pvariables[id].assigned.insert(tuple.clone(), value.clone()).is_some_and(|first| first != value) {
            return Err(Error::new(format!("`{}` is given two values", self.task.show(&(id, tuple)))).at(name.span));
        }
        Ok(())
    }

    fn define(&mut self, cpf: &tree::Cpf<'a>) -> Result<()> {
        let (id, name) = (self.find_pvariable(cpf.name, cpf.parameters.len())?, cpf.name.text);
        let declared = &self.task.pvariables[id];
        let fault = match (declared.role, cpf.is_primed) {
            (Role::NonFluent, _) => Some(format!("`{name}` is a non-fluent, so it has no CPF")),
            (Role::Action, _) => Some(format!("`{name}` is an action fluent, so it has no CPF")),
            (Role::State, false) => Some(format!("the CPF of a state fluent gives its next value: write `{name}'`")),
            (Role::Intermediate | Role::Observation, true) => {
                Some(format!("`{name}` is no state fluent, so it has no prime"))
            }
            _ => declared.cpf.is_some().then(|| format!("`{name}` has two CPFs")),
        };
        if let Some(message) = fault {
            return Err(Error::new(message).at(cpf.name.span));
        }
        let variables: Vec<_> = cpf.parameters.iter().copied().zip(declared.parameters.iter().copied()).collect();
        let kind = Kind::of(declared.range);
        self.task.pvariables[id].cpf = Some(self.within(&variables, |this| this.expression(&cpf.body, kind))?);
        Ok(())
    }

    /// Does something with more variables in scope.
    pub fn within<T>(&mut self, more: &[(Name<'a>, TypeId)], job: impl FnOnce(&mut Self) -> Result<T>) -> Result<T> {
        let outer = self.scope.len();
        for (position, &(variable, of)) in more.iter().enumerate() {
            if let Some(&(first, _)) = more[..position].iter().find(|(other, _)| other.text == variable.text) {
                return Err(twice(variable, first));
            }
            self.scope.push((variable.text, of));
        }
        let result = job(self);
        self.scope.truncate(outer);
        result
    }
}

pub fn check_arity(name: Name, wanted: usize, given: usize) -> Result<()> {
    if wanted == given {
        return Ok(());
    }
    let plural = if wanted == 1 { "" } else { "s" };
    Err(Error::new(format!("`{}` takes {wanted} argument{plural}, not {given}", name.text)).at(name.span))
}
