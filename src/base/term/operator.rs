//! Prolog's operators as ProbLog has them, for reading terms and for printing them.

/// The priority of a clause, which is the highest.
pub const CLAUSE: u16 = 1200;
/// The priority of `,`. An operator of this priority or more joins goals.
pub const CONJUNCTION: u16 = 1000;

/// The length of `\=@=`.
const LONGEST: usize = 4;

/// An operator's priority, and the highest priorities that its operands may have.
#[derive(Clone, Copy)]
pub struct Operator {
    pub priority: u16,
    pub left: u16,
    pub right: u16,
}

pub fn infix(name: &str) -> Option<Operator> {
    let xfx = |priority| Operator { priority, left: priority - 1, right: priority - 1 };
    let xfy = |priority| Operator { right: priority, ..xfx(priority) };
    let yfx = |priority| Operator { left: priority, ..xfx(priority) };
    Some(match name {
        ":-" | "<-" | "-->" => xfx(CLAUSE),
        ";" | "|" => xfy(1100),
        "->" | "*->" => xfy(1050),
        "," | "&" => xfy(CONJUNCTION),
        "::" => xfx(950),
        "=" | "\\=" | "==" | "\\==" | "=@=" | "\\=@=" | "@<" | "@>" | "@=<" | "@>=" | "=.." => xfx(700),
        "is" | "=:=" | "=\\=" | "<" | ">" | "=<" | ">=" | "=>" | "as" | "~" | "~=" => xfx(700),
        ":" => xfy(600),
        "+" | "-" | "/\\" | "\\/" | "xor" | "#" | "><" => yfx(500),
        "*" | "/" | "//" | "mod" | "rem" | "div" | "rdiv" | "<<" | ">>" => yfx(400),
        "**" => xfx(200),
        "^" => xfy(200),
        _ => return None,
    })
}

pub fn prefix(name: &str) -> Option<Operator> {
    let fy = |priority| Operator { priority, left: 0, right: priority };
    let fx = |priority| Operator { right: priority - 1, ..fy(priority) };
    Some(match name {
        ":-" | "?-" => fx(CLAUSE),
        "dynamic" | "discontiguous" | "multifile" | "table" | "initialization" => fx(1150),
        "\\+" | "not" => fy(900),
        "-" | "+" | "\\" => fy(200),
        _ => return None,
    })
}

/// Whether a character can be part of a name such as `=..`.
pub fn is_symbol(character: char) -> bool {
    matches!(
        character,
        '+' | '-' | '*' | '/' | '\\' | '^' | '<' | '>' | '=' | '~' | ':' | '.' | '?' | '@' | '#' | '&' | '$'
    )
}

/// The length of the name that a text of symbols starts with. As in ProbLog, a run of symbols is cut after its longest
/// operator, so `X=-1` needs no space.
pub fn symbolic_name(text: &str) -> usize {
    let run = |most| text.bytes().take(most).take_while(|&byte| is_symbol(byte.into())).count();
    let is_operator = |&length: &usize| match &text[..length] {
        "<-" => !text[length..].starts_with(|next: char| next.is_ascii_digit()),
        "<=" | "?" => true,
        name => infix(name).or(prefix(name)).is_some(),
    };
    (1..=run(LONGEST)).rev().find(is_operator).unwrap_or_else(|| run(usize::MAX))
}

/// Whether a character starts a name such as `rain`. A letter of a script without capitals does.
pub fn starts_name(character: char) -> bool {
    character.is_alphabetic() && !character.is_uppercase()
}

/// Whether a character goes on in a name or a variable. Accents may be saved as marks of their own.
pub fn continues_name(character: char) -> bool {
    character.is_alphanumeric() || character == '_' || ('\u{300}'..='\u{36f}').contains(&character)
}
