//! Edits of whole tokens. libFuzzer's edits of bytes mostly end in a syntax error, and these often get past it.

use rand::prelude::*;
use rand_xoshiro::Xoshiro256PlusPlus;

const NUMBERS: [&str; 14] = [
    "0",
    "1",
    "2",
    "3",
    "-1",
    "0.0",
    "1.0",
    "0.5",
    "65",
    "1e-320",
    "1e308",
    "2147483647",
    "4294967296",
    "18446744073709551615",
];

libfuzzer_sys::fuzz_mutator!(|data: &mut [u8], size: usize, most: usize, seed: u32| {
    let rng = &mut Xoshiro256PlusPlus::seed_from_u64(seed.into());
    let text = str::from_utf8(&data[..size]).ok().filter(|text| !text.is_empty() && rng.random_bool(0.7));
    match text.map(|text| edit(text, rng)).filter(|edited| edited.len() <= most) {
        Some(edited) => {
            data[..edited.len()].copy_from_slice(edited.as_bytes());
            edited.len()
        }
        None => libfuzzer_sys::fuzzer_mutate(data, size, most),
    }
});

/// Drops, copies or replaces a line, a stretch between spaces, or a token.
fn edit(text: &str, rng: &mut impl Rng) -> String {
    let mut parts: Vec<&str> = match rng.random_range(0..4) {
        0 => text.split_inclusive('\n').collect(),
        1 => text.split_inclusive(' ').collect(),
        _ => return swap_token(text, rng),
    };
    let (at, other) = (rng.random_range(0..parts.len()), parts[rng.random_range(0..parts.len())]);
    parts.splice(at..at + rng.random_range(0..2), rng.random_bool(0.6).then_some(other));
    parts.concat()
}

/// Replaces a number, a name, a variable or a sign by another of its kind.
fn swap_token(text: &str, rng: &mut impl Rng) -> String {
    let is_word = |byte: &u8| byte.is_ascii_alphanumeric() || *byte == b'_' || !byte.is_ascii();
    let kind = |token: &[u8]| (token[0].is_ascii_digit(), token[0].is_ascii_lowercase(), is_word(&token[0]));
    let mut tokens: Vec<&[u8]> = text.as_bytes().chunk_by(|a, b| is_word(a) && is_word(b)).collect();
    let at = rng.random_range(0..tokens.len());
    let all = tokens.iter().copied().chain(NUMBERS.map(str::as_bytes));
    tokens[at] = all.filter(|token| kind(token) == kind(tokens[at])).choose(rng).expect("a token is of its own kind");
    String::from_utf8(tokens.concat()).expect("no token splits a character")
}
