//! An HTTP request as it is typed, and as it is sent. No variable's value can change its shape.

use crate::base::bytes;
use crate::base::secret::{Environment, Secret};
use crate::base::template::{self, Variable};
use base64::Engine;
use percent_encoding::{AsciiSet, CONTROLS, NON_ALPHANUMERIC, percent_decode, percent_encode};
use std::fmt;
use std::net::Ipv6Addr;

/// All but the unreserved characters of RFC 3986.
const IN_A_VALUE: &AsciiSet = &NON_ALPHANUMERIC.remove(b'-').remove(b'.').remove(b'_').remove(b'~');
const IN_A_TARGET: &AsciiSet =
    &CONTROLS.add(b' ').add(b'"').add(b'<').add(b'>').add(b'{').add(b'}').add(b'|');

#[derive(Clone, Default)]
pub struct Extras {
    /// Names and values.
    pub headers: Vec<(Secret, Secret)>,
    pub body: Option<Secret>,
}

/// A request that still has its `${VAR}`s. The URL is taken apart before they are filled in.
pub struct RequestTemplate {
    method: &'static str,
    credentials: Option<Secret>,
    authority: Secret,
    target: Secret,
    pub extras: Extras,
}

pub struct Request {
    pub host: Secret,
    pub port: u16,
    pub message: Secret,
}

impl RequestTemplate {
    /// `address` is the URL after its `http://`.
    pub fn new(method: &'static str, address: &[u8]) -> Option<Self> {
        let (url, b"") = template::split_before(address, b" \t\r\n") else { return None };
        let (url, _fragment) = template::split_before(url, b"#");
        let (authority, target) = template::split_before(url, b"/?");
        let mut parts = authority.rsplitn(2, |&b| b == b'@').map(Secret::new);
        Some(Self {
            method,
            authority: parts.next()?,
            credentials: parts.next(),
            target: Secret::new(target),
            extras: Extras::default(),
        })
    }

    /// Takes the shared headers that it does not have, and the shared body if its method has one.
    /// Returns whether any of those headers may be a credential.
    pub fn inherit(&mut self, shared: &Extras) -> bool {
        let missing: Vec<_> =
            shared.headers.iter().filter(|(name, _)| self.header(name.expose()).is_none()).cloned().collect();
        let private = missing.iter().any(|(name, _)| !name.expose().eq_ignore_ascii_case(b"Content-Type"));
        self.extras.headers.extend(missing);
        if self.extras.body.is_none() && self.expects_body() {
            self.extras.body.clone_from(&shared.body);
        }
        private
    }

    /// Every part that may have variables.
    pub fn texts(&self) -> impl Iterator<Item = &Secret> {
        let values = self.extras.headers.iter().map(|(_, value)| value);
        [&self.authority, &self.target].into_iter().chain(values).chain(&self.extras.body)
    }

    fn expects_body(&self) -> bool {
        matches!(self.method, "POST" | "PUT" | "PATCH")
    }

    fn header(&self, name: &[u8]) -> Option<&[u8]> {
        let found = self.extras.headers.iter().find(|(other, _)| other.expose().eq_ignore_ascii_case(name));
        found.map(|(_, value)| value.expose())
    }

    pub fn fill(&self, env: &Environment) -> Result<Request, String> {
        let authority = template::expand(self.authority.expose(), env, &mut in_host)?;
        let (host, port) =
            host_and_port(&authority).ok_or("its host is not NAME[:PORT], IPv4[:PORT] or [IPv6][:PORT]")?;
        let target = template::expand(self.target.expose(), env, &mut in_target)?;
        let root = if target.starts_with(b"/") { "" } else { "/" };
        let mut message =
            format!("{} {root}{} HTTP/1.1\r\n", self.method, percent_encode(&target, IN_A_TARGET))
                .into_bytes();
        let mut add = |name: &[u8], value: &[u8]| message.extend([name, b": ", value, b"\r\n"].concat());
        for (name, value) in &self.extras.headers {
            add(name.expose(), &header_value(value.expose(), env)?);
        }
        let mut by_default = |name: &str, value: &[u8]| {
            if self.header(name.as_bytes()).is_none() {
                add(name.as_bytes(), value);
            }
        };
        by_default("Host", &authority);
        by_default("User-Agent", b"drainit");
        by_default("Connection", b"close");
        if let Some(credentials) = &self.credentials {
            let mut pair: Vec<u8> =
                percent_decode(&template::expand(credentials.expose(), env, &mut in_form)?).collect();
            pair.extend((!pair.contains(&b':')).then_some(b':'));
            by_default(
                "Authorization",
                format!("Basic {}", base64::prelude::BASE64_STANDARD.encode(pair)).as_bytes(),
            );
        }
        let mut body = Vec::new();
        if let Some(text) = &self.extras.body {
            let kind = header_value(self.header(b"Content-Type").unwrap_or(b"application/json"), env)?;
            body = template::expand(text.expose(), env, &mut |variable, out| in_body(&kind, variable, out))?;
            by_default("Content-Type", &kind);
        }
        if self.extras.body.is_some() || self.expects_body() {
            by_default("Content-Length", body.len().to_string().as_bytes());
        }
        Ok(Request {
            host: Secret::new(host),
            port,
            message: Secret::new(&[&message, &b"\r\n"[..], &body].concat()),
        })
    }
}

/// The method and the host as it was typed. A webhook's secret is its path.
impl fmt::Display for RequestTemplate {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        // A `/` or `?` in a password makes its start look like the host.
        let authority = self.authority.expose();
        let plain = host_and_port(authority).is_some() && !self.target.expose().contains(&b'@');
        write!(
            f,
            "{} http://{}",
            self.method,
            if plain { bytes::text(authority).into() } else { self.authority.program() }
        )
    }
}

fn header_value(typed: &[u8], env: &Environment) -> Result<Vec<u8>, String> {
    let value =
        template::expand(typed, env, &mut |variable, out| variable.trimmed().map(|value| out.extend(value)))?;
    if value.iter().any(|&b| b.is_ascii_control() && b != b'\t') {
        return Err("a header's value holds a line break or a control character".into());
    }
    Ok(value)
}

/// `http://${POD_IP}:8080` has to work on an IPv6 cluster too.
fn in_host(variable: &Variable, out: &mut Vec<u8>) -> Result<(), String> {
    variable.not_empty()?;
    let value = variable.trimmed()?;
    let needs_brackets = out.is_empty() && bytes::text(value).parse::<Ipv6Addr>().is_ok();
    out.extend(if needs_brackets { [b"[", value, b"]"].concat() } else { value.into() });
    Ok(())
}

fn in_target(variable: &Variable, out: &mut Vec<u8>) -> Result<(), String> {
    variable.not_empty()?;
    // Servers resolve these however they are encoded.
    if matches!(variable.trimmed()?, b"." | b"..") && !out.contains(&b'?') {
        return Err(format!("the value of {} would lead to another path", variable.name));
    }
    in_form(variable, out)
}

fn in_form(variable: &Variable, out: &mut Vec<u8>) -> Result<(), String> {
    out.extend(percent_encode(variable.trimmed()?, IN_A_VALUE).flat_map(str::bytes));
    Ok(())
}

fn in_body(content_type: &[u8], variable: &Variable, out: &mut Vec<u8>) -> Result<(), String> {
    let (name, value) = (variable.name, variable.trimmed()?);
    let kind = bytes::leading(content_type, |b| b != b';').trim_ascii().to_ascii_lowercase();
    let syntax = kind.rsplit(|b| b"/+".contains(b)).next().unwrap_or_default();
    let text = || str::from_utf8(value).map_err(|_| format!("the value of {name} is not UTF-8"));
    match syntax {
        b"x-www-form-urlencoded" => in_form(variable, out)?,
        b"plain" => out.extend(value),
        b"json" if is_in_json_string(out) => out.extend(bytes::json(text()?).bytes()),
        b"json" if is_json_scalar(value) => out.extend(value),
        b"json" => {
            return Err(format!(
                "in a JSON body ${{{name}}} has to stand inside quotes, or be a number, true, false or null; or add a Content-Type"
            ));
        }
        b"xml" if is_in_xml_text(out) => text()?.chars().for_each(|c| out.extend(in_xml(c).bytes())),
        _ => {
            return Err(format!(
                "${{{name}}} cannot be escaped at that place in the body; it can in JSON strings, forms, text/plain and XML"
            ));
        }
    }
    Ok(())
}

fn is_in_json_string(start: &[u8]) -> bool {
    let step =
        |(inside, escaped): (bool, bool), &b: &u8| (inside ^ (b == b'"' && !escaped), b == b'\\' && !escaped);
    start.iter().fold((false, false), step) == (true, false)
}

fn is_json_scalar(value: &[u8]) -> bool {
    let digits = |part: &[u8]| !part.is_empty() && part.iter().all(u8::is_ascii_digit);
    bytes::listed("true false null", value)
        || value.strip_prefix(b"-").unwrap_or(value).splitn(2, |&b| b == b'.').all(digits)
}

/// Between tags, or between the quotes of an attribute.
fn is_in_xml_text(start: &[u8]) -> bool {
    let step = |(in_tag, quote): (bool, Option<u8>), &b: &u8| match (b, quote) {
        (_, Some(open)) => (in_tag, quote.filter(|_| b != open)),
        (b'"' | b'\'', None) if in_tag => (true, Some(b)),
        _ => (b == b'<' || (in_tag && b != b'>'), None),
    };
    let (in_tag, quote) = start.iter().fold((false, None), step);
    (!in_tag || quote.is_some()) && !bytes::contains(start, b"<![CDATA[")
}

fn in_xml(c: char) -> String {
    if "&<>\"'\t\r\n".contains(c) { format!("&#{};", u32::from(c)) } else { c.into() }
}

fn host_and_port(authority: &[u8]) -> Option<(&[u8], u16)> {
    let (host, port) = match authority.strip_prefix(b"[") {
        Some(rest) => bytes::cut(rest, b']')?,
        None => template::split_before(authority, b":"),
    };
    let port = if port.is_empty() { 80 } else { bytes::number(port.strip_prefix(b":")?, 10)? };
    let plain = |b: &u8| b.is_ascii_alphanumeric() || b"-._:[]".contains(b);
    (!host.is_empty() && authority.iter().all(plain)).then_some((host, port))
}
