//! `${VAR}` and `${VAR:-default}` in commands, URLs, headers and bodies.

use super::bytes;
use super::secret::Environment;

/// Defaults may hold variables, this deep.
const NESTING_LIMIT: u8 = 8;

pub struct Variable<'a> {
    /// Safe to show.
    pub name: &'a str,
    /// `None` if it is unset and has no default.
    pub value: Option<Vec<u8>>,
    pub has_default: bool,
}

impl Variable<'_> {
    pub fn required(&self) -> Result<&[u8], String> {
        let name = self.name;
        self.value
            .as_deref()
            .ok_or_else(|| format!("{name} is not set; set it, or write ${{{name}:-default}}"))
    }

    /// Space around a value, or the CR of an env file, is never meant as part of a request.
    pub fn trimmed(&self) -> Result<&[u8], String> {
        self.required().map(<[u8]>::trim_ascii)
    }

    /// For a place that names one thing, where leaving the value out would name all of them.
    pub fn not_empty(&self) -> Result<(), String> {
        let name = self.name;
        match self.trimmed()? {
            b"" if !self.has_default => {
                Err(format!("{name} is empty; set it, or write ${{{name}:-}} if that is meant"))
            }
            _ => Ok(()),
        }
    }
}

/// Appends a variable's value in the form that its place needs, or says why it cannot go there.
/// What is already written shows the place.
pub type Insert<'a> = &'a mut dyn FnMut(&Variable, &mut Vec<u8>) -> Result<(), String>;

/// `$${` stands for a literal `${`. Any other use of `$` is left as it is.
pub fn expand(template: &[u8], env: &Environment, insert: Insert) -> Result<Vec<u8>, String> {
    expand_nested(template, env, insert, 0)
}

fn expand_nested(mut rest: &[u8], env: &Environment, insert: Insert, depth: u8) -> Result<Vec<u8>, String> {
    let mut out = Vec::new();
    while let Some((&first, tail)) = rest.split_first() {
        if let Some(after) = rest.strip_prefix(b"$${") {
            out.extend_from_slice(b"${");
            rest = after;
        } else if let Some(Reference { name, default, after }) =
            reference(rest).filter(|_| depth < NESTING_LIMIT)
        {
            let value = match (env.get(name.as_bytes()), default) {
                (None | Some(b""), Some(default)) => {
                    let mut missing = None;
                    let mut as_it_is = |inner: &Variable, out: &mut Vec<u8>| {
                        missing = missing.take().or(inner.value.is_none().then(|| inner.name.to_owned()));
                        out.extend(inner.value.iter().flatten());
                        Ok(())
                    };
                    let value = expand_nested(default, env, &mut as_it_is, depth + 1)?;
                    if let Some(name) = &missing {
                        insert(&Variable { name, value: None, has_default: false }, &mut out)?;
                    }
                    Some(value)
                }
                (value, _) => value.map(Vec::from),
            };
            // In `${A:-${B}}` nobody has said that nothing will do.
            let has_default = default.is_some_and(|default| !default.contains(&b'$'));
            insert(&Variable { name, value, has_default }, &mut out)?;
            rest = after;
        } else {
            out.push(first);
            rest = tail;
        }
    }
    Ok(out)
}

/// Splits before the first of `separators` that is outside every `${...}`.
pub fn split_before<'a>(template: &'a [u8], separators: &[u8]) -> (&'a [u8], &'a [u8]) {
    let mut rest = template;
    while let Some((first, tail)) = rest.split_first() {
        if separators.contains(first) {
            break;
        }
        rest = reference(rest).map_or(tail, |found| found.after);
    }
    (template.strip_suffix(rest).unwrap_or_default(), rest)
}

/// Whether there is a `$NAME` that only a shell would expand. OData's `$filter` is not one.
pub fn has_bare_variable(template: &[u8], env: &Environment) -> bool {
    let mut names = bytes::split(template, b'$').skip(1).filter_map(name_at);
    names.any(|name| env.get(name.as_bytes()).is_some() || !name.bytes().any(|b| b.is_ascii_lowercase()))
}

struct Reference<'a> {
    name: &'a str,
    default: Option<&'a [u8]>,
    after: &'a [u8],
}

/// The variable's name that `text` starts with.
pub fn name_at(text: &[u8]) -> Option<&str> {
    let name = bytes::leading(text, |b| b.is_ascii_alphanumeric() || b == b'_');
    str::from_utf8(name).ok().filter(|_| name.first().is_some_and(|first| !first.is_ascii_digit()))
}

/// The reference that `text` starts with.
fn reference(text: &[u8]) -> Option<Reference<'_>> {
    let inside = text.strip_prefix(b"${")?;
    let name = name_at(inside)?;
    let rest = inside.get(name.len()..)?;
    if let Some(after) = rest.strip_prefix(b"}") {
        return Some(Reference { name, default: None, after });
    }
    let rest = rest.strip_prefix(b":-")?;
    let mut open = 1;
    let end = rest.iter().position(|&b| {
        open += i32::from(b == b'{') - i32::from(b == b'}');
        open == 0
    })?;
    Some(Reference { name, default: rest.get(..end), after: rest.get(end + 1..)? })
}

#[cfg(test)]
mod tests {
    use super::*;

    fn expanded(template: &str) -> Result<String, String> {
        let env = Environment::of(&["A=one two", "EMPTY=", "REF=${A}"]);
        let out = expand(template.as_bytes(), &env, &mut |variable, out| {
            variable.required().map(|value| out.extend(value))
        });
        out.map(|out| String::from_utf8(out).unwrap())
    }

    #[test]
    fn expands_values_and_defaults_once() {
        for (template, wanted) in [
            ("<${A}>", "<one two>"),
            ("${EMPTY}", ""),
            ("${EMPTY:-x}${NONE:-y}${A:-z}", "xyone two"),
            ("${NONE:-${A}!}", "one two!"),
            ("${REF}", "${A}"),
            ("$A $${A} ${1} ${A%x} ${A", "$A ${A} ${1} ${A%x} ${A"),
        ] {
            assert_eq!(expanded(template), Ok(wanted.into()));
        }
    }

    #[test]
    fn names_the_first_unset_variable_in_a_default_too() {
        for template in ["a${X}b${Y}", "${NONE:-${X}}"] {
            assert!(expanded(template).unwrap_err().starts_with("X is not set"));
        }
    }

    #[test]
    fn a_separator_inside_a_reference_does_not_split() {
        assert_eq!(split_before(b"${H:-a/b}:1/p", b"/"), (&b"${H:-a/b}:1"[..], &b"/p"[..]));
    }
}
