//! Variables in a command. A value stays within its word, and is never run as code.

use crate::base::bytes::{self, listed};
use crate::base::command::{has_flag, is_shell, program_name, shell_text_at, without_suffix};
use crate::base::secret::{Environment, Secret};
use crate::base::template::{self, Variable};

/// These hand the word after `-c` to a shell.
const SHELL_CALLERS: &str = "su runuser flock script sg fish csh tcsh";
/// Programs that take code on their command line, and the flags that they take it after.
const INTERPRETERS: [(&str, &str); 4] =
    [("python psql", "c"), ("node nodejs bun", "ep"), ("perl ruby mysql mariadb", "eE"), ("php", "r")];

enum Place {
    Argument,
    ShellScript,
    Code,
}

/// What `word` is, after `before`. The program that runs it may stand behind `env` or `timeout`.
fn place(before: &[Secret], word: &[u8]) -> Place {
    // Code follows its flag, or is joined to it as in `-c...` and `--eval=...`.
    let (flag, is_joined) = match word {
        [b'-', b'-', ..] => (bytes::leading(word, |b| b != b'='), true),
        [b'-', ..] => (word.get(..2).unwrap_or_default(), true),
        _ => (before.last().map_or(&[][..], Secret::expose), false),
    };
    let takes_code = |letters| has_flag(flag, letters) || listed("--eval --print --command --execute", flag);
    for (at, program) in before.iter().map(Secret::expose).enumerate().rev() {
        let (name, arguments) = (program_name(program), before.get(at + 1..).unwrap_or_default());
        if is_shell(program) && shell_text_at(arguments) == Some(arguments.len()) {
            return Place::ShellScript;
        }
        if listed(SHELL_CALLERS, name) && takes_code("c") {
            return if is_joined { Place::Code } else { Place::ShellScript };
        }
        let is_awks = listed("awk gawk mawk", name) && arguments.is_empty() && !is_joined;
        if is_awks || INTERPRETERS.iter().any(|(names, letters)| listed(names, name) && takes_code(letters)) {
            // After a script's name, a flag is the script's.
            let is_script = |word: &[u8]| without_suffix(word) != word || word == b"-m";
            if !arguments.iter().map(Secret::expose).any(is_script) {
                return Place::Code;
            }
        }
    }
    Place::Argument
}

/// Is asked about each variable that is put in, with the word that it stands in.
type Check<'a> = &'a mut dyn FnMut(&Variable, &[u8]) -> Result<(), String>;

pub fn expand(words: &[Secret], env: &Environment, check: Check) -> Result<Vec<Secret>, String> {
    let mut done = Vec::new();
    for word in words {
        if !bytes::contains(word.expose(), b"${") {
            done.push(word.clone());
            continue;
        }
        let expanded = match place(&done, word.expose()) {
            // The shell has the same variables, and reads their values as data.
            Place::ShellScript => unescaped(word.expose()),
            place => template::expand(word.expose(), env, &mut |variable, out| {
                if let Place::Code = place {
                    let name = variable.name;
                    return Err(format!(
                        "the value of {name} would be run as code; have the code read {name} from its environment"
                    ));
                }
                out.extend(variable.value.iter().flatten());
                check(variable, word.expose())
            })?,
        };
        done.push(Secret::new(&expanded));
    }
    Ok(done)
}

/// With `${` for each `$${`.
fn unescaped(script: &[u8]) -> Vec<u8> {
    let kept = |&(place, _): &(usize, &u8)| script.get(place..place + 3) != Some(b"$${");
    script.iter().enumerate().filter(kept).map(|(_, &b)| b).collect()
}

/// Whether `typed` has, outside quotes, what only a shell would act on.
pub fn has_shell_syntax(typed: &[u8]) -> bool {
    let (mut bare, mut quote, mut rest) = (Vec::new(), None, typed.iter());
    while let Some(&b) = rest.next() {
        match (b, quote) {
            (b'\\', None | Some(b'"')) => _ = rest.next(),
            (b'"' | b'\'', None) => quote = Some(b),
            (_, Some(open)) => quote = quote.filter(|_| b != open),
            (_, None) => bare.push(b),
        }
    }
    let assigns = template::name_at(typed).is_some_and(|name| typed.get(name.len()) == Some(&b'='));
    // A URL's own `&` works as it is.
    let is_syntax = |word: &[u8]| {
        word.iter().any(|b| b"|;<>`*".contains(b))
            || word.ends_with(b"&")
            || word.starts_with(b"~")
            || [b"&&", b"$("].iter().any(|part| bytes::contains(word, *part))
    };
    assigns || bytes::words(&bare).any(is_syntax)
}

/// Whether a shell is among the words, to expand what drainit leaves.
pub fn calls_a_shell(words: &[Secret]) -> bool {
    words.iter().any(|word| is_shell(word.expose()) || listed(SHELL_CALLERS, program_name(word.expose())))
}
