//! The whole numbers that a state's atoms carry, such as 3 and 4 in `at(3,4)`.

use indexmap::IndexMap;

use super::policy::NamedPolicy;

/// For each value of each variable that has members of a family, the numbers of the member that holds then.
type Members = IndexMap<usize, Vec<Option<Vec<i64>>>>;

/// Atoms that differ only in whole-number arguments, and of which no state has two. Most states have one.
pub struct Family {
    /// The atoms' name, in pieces between the numbers.
    pieces: Vec<String>,
    members: Members,
    /// The positions of the numbers that are not the same in all members.
    pub varying: Vec<usize>,
}

impl Family {
    pub fn all(policy: &NamedPolicy) -> Vec<Family> {
        let mut found: IndexMap<Vec<String>, Members> = IndexMap::new();
        for (axis, atoms) in policy.atoms.iter().enumerate() {
            for (value, (pieces, numbers)) in
                atoms.iter().enumerate().filter_map(|(at, atom)| Some((at, split(atom.as_ref()?))))
            {
                let members = found.entry(pieces).or_default();
                members.entry(axis).or_insert_with(|| vec![None; atoms.len()])[value] = Some(numbers);
            }
        }
        let mut families = Vec::new();
        for (pieces, members) in found {
            // `level(1,L)` and `level(2,L)` are two families if each is a multi-valued fluent.
            let is_multivalued = members.values().all(|values| values.iter().all(Option::is_some));
            if is_multivalued {
                families.extend(members.into_iter().filter_map(|one| Family::new(pieces.clone(), [one].into())));
            } else {
                families.extend(Family::new(pieces, members).filter(|family| family.is_exclusive(policy)));
            }
        }
        families
    }

    fn new(pieces: Vec<String>, members: Members) -> Option<Family> {
        let all = || members.values().flatten().flatten();
        let first = all().next()?;
        let varying: Vec<usize> = (0..first.len()).filter(|&at| all().any(|other| other[at] != first[at])).collect();
        (!varying.is_empty()).then_some(Family { pieces, members, varying })
    }

    fn is_exclusive(&self, policy: &NamedPolicy) -> bool {
        let mut counts = (0..policy.len()).map(|state| self.holding(&policy.state(state)).count());
        counts.try_fold(0, |sum, count| (count <= 1).then_some(sum + count)).is_some_and(|sum| 2 * sum > policy.len())
    }

    fn holding<'a>(&'a self, state: &[u32]) -> impl Iterator<Item = &'a [i64]> {
        self.members.iter().filter_map(|(&axis, values)| values[state[axis] as usize].as_deref())
    }

    /// The number at a position in the member that holds.
    pub fn number(&self, state: &[u32], position: usize) -> Option<i64> {
        Some(self.holding(state).next()?[position])
    }

    /// Whether a variable has members of this family.
    pub fn covers(&self, axis: usize) -> bool {
        self.members.contains_key(&axis)
    }

    /// The name of the members, with `N` at one position and `_` at the others that vary.
    pub fn pattern(&self, position: usize) -> String {
        let fixed = self.members.values().flatten().flatten().next();
        let argument = |at: usize| match fixed.and_then(|numbers| numbers.get(at)) {
            _ if at == position => "N".to_owned(),
            _ if self.varying.contains(&at) => "_".to_owned(),
            number => number.map(i64::to_string).unwrap_or_default(),
        };
        self.pieces.iter().enumerate().map(|(at, piece)| piece.clone() + &argument(at)).collect()
    }
}

/// `at(a,3,-4)` gives the pieces `at(a,`, `,` and `)`, and the numbers 3 and -4.
fn split(atom: &str) -> (Vec<String>, Vec<i64>) {
    let (mut pieces, mut piece, mut numbers) = (Vec::new(), String::new(), Vec::new());
    for token in atom.split_inclusive(['(', ',', ')']) {
        let argument = token.trim_end_matches([',', ')']);
        match argument.parse() {
            Ok(number) => {
                numbers.push(number);
                pieces.push(std::mem::replace(&mut piece, token[argument.len()..].to_owned()));
            }
            Err(_) => piece += token,
        }
    }
    pieces.push(piece);
    (pieces, numbers)
}
