//! Reads the JSON in a model's answer. It mends what has one meaning, and refuses what would need a guess.

const MAX_DEPTH: usize = 32;
const CUT_OFF: &str = "the answer ends before its JSON does";
const SEVERAL: &str = "the answer holds more than one JSON object; give exactly one";
/// In a comment, these say that something was left out.
const ELISIONS: [&str; 9] = ["...", "…", "more", "etc", "omitted", "remaining", "truncated", "rest of", "and so on"];

/// Numbers keep their digits, so that none passes through a float.
#[derive(Clone, Debug, PartialEq)]
pub enum Json {
    Null,
    Bool(bool),
    Number(String),
    Text(String),
    List(Vec<Json>),
    Object(Vec<(String, Json)>),
}

/// The one object in `answer`.
pub fn object(answer: &str) -> Result<Json, String> {
    let text = without_reasoning(answer)?;
    let unfenced = text.trim().trim_matches('`').trim_start_matches("json").trim();
    if let Ok(inner) = serde_json::from_str::<String>(unfenced) {
        return object(&inner);
    }
    let start = opening(text).ok_or("the answer holds no JSON object")?;
    if text[..start].trim_end().ends_with(['[', '"']) {
        return Err(if text.trim_end().ends_with([']', '`']) { SEVERAL } else { CUT_OFF }.into());
    }
    let mut parser = Parser { rest: &text[start..] };
    let value = parser.value(0)?;
    // A bracket or a key after the end shows that the object closed too early.
    let after = parser.rest.trim_start();
    if opening(after).is_some() || after.trim_start_matches([',', ' ', '\n']).starts_with(['"', '}', ']']) {
        return Err(SEVERAL.into());
    }
    Ok(value)
}

/// A value that was encoded as a string.
pub(crate) fn nested(text: &str) -> Option<Json> {
    let mut parser = Parser { rest: text };
    parser.value(0).ok().filter(|_| parser.rest.trim().is_empty())
}

fn without_reasoning(answer: &str) -> Result<&str, String> {
    for tag in ["think", "thinking", "reasoning"] {
        let (open, close) = (format!("<{tag}>"), format!("</{tag}>"));
        let is_opened = answer.trim_start().starts_with(&open);
        // Some servers put the opening tag into the prompt.
        match answer.split_once(&close) {
            Some((before, after)) if is_opened || opening(before).is_none() => return Ok(after),
            None if is_opened => return Err(CUT_OFF.into()),
            _ => {}
        }
    }
    Ok(answer)
}

/// Where an object begins. Braces around a few plain words are prose.
fn opening(text: &str) -> Option<usize> {
    let is_prose = |at: &usize| {
        text[at + 1..]
            .split_once('}')
            .is_some_and(|(inside, _)| !inside.trim().is_empty() && !inside.contains([':', '{', '"']))
    };
    text.match_indices('{').map(|(at, _)| at).find(|at| !is_prose(at))
}

struct Parser<'a> {
    rest: &'a str,
}

impl Parser<'_> {
    fn unexpected(&self, wanted: &str) -> String {
        if self.rest.is_empty() {
            CUT_OFF.into()
        } else {
            format!("{wanted} was expected at {}", vouch_documents::quote(self.rest))
        }
    }

    /// Skips spaces and comments, and gives the next character.
    fn peek(&mut self) -> Result<char, String> {
        loop {
            self.rest = self.rest.trim_start();
            let end = match () {
                () if self.rest.starts_with("/*") => "*/",
                () if self.rest.starts_with("//") || self.rest.starts_with('#') => "\n",
                () => return self.rest.chars().next().ok_or_else(|| CUT_OFF.into()),
            };
            let comment;
            (comment, self.rest) = self.rest[1..].split_once(end).ok_or(CUT_OFF)?;
            if ELISIONS.iter().any(|sign| comment.to_lowercase().contains(sign)) {
                return Err("a comment stands for entries that were left out; write every entry".into());
            }
        }
    }

    fn eat(&mut self, wanted: char) -> Result<bool, String> {
        let is_next = self.peek()? == wanted;
        self.rest = if is_next { &self.rest[1..] } else { self.rest };
        Ok(is_next)
    }

    fn value(&mut self, depth: usize) -> Result<Json, String> {
        match self.peek()? {
            _ if depth > MAX_DEPTH => Err(format!("the answer is nested more than {MAX_DEPTH} deep")),
            '{' => self.object(depth),
            '[' => self.list(depth),
            '"' | '\'' | '“' | '”' | '‘' | '’' | '„' => self.string().map(Json::Text),
            _ => self.literal(),
        }
    }

    fn object(&mut self, depth: usize) -> Result<Json, String> {
        let mut members: Vec<(String, Json)> = Vec::new();
        self.rest = &self.rest[1..];
        loop {
            while self.eat(',')? {}
            if self.eat('}')? {
                return Ok(Json::Object(members));
            }
            let key = self.key()?;
            if !self.eat(':')? {
                return Err(self.unexpected("a colon"));
            }
            let value = self.value(depth + 1)?;
            match members.iter().find(|(earlier, _)| *earlier == key) {
                Some((_, earlier)) if *earlier != value => {
                    return Err(format!("{} is given twice, with different values", vouch_documents::quote(&key)));
                }
                Some(_) => {}
                None => members.push((key, value)),
            }
            if !matches!(self.peek()?, ',' | '}') {
                return Err(self.unexpected("a comma or a closing brace"));
            }
        }
    }

    /// Two commas in a row could stand for a missing entry, so only a first or a last one is stray.
    fn list(&mut self, depth: usize) -> Result<Json, String> {
        let mut entries = Vec::new();
        self.rest = &self.rest[1..];
        self.eat(',')?;
        while !self.eat(']')? {
            entries.push(self.value(depth + 1)?);
            if !self.eat(',')? && self.peek()? != ']' {
                return Err(self.unexpected("a comma or a closing bracket"));
            }
        }
        Ok(Json::List(entries))
    }

    fn key(&mut self) -> Result<String, String> {
        match self.peek()? {
            '"' | '\'' | '“' | '”' | '‘' | '’' | '„' => self.string(),
            first if first.is_alphabetic() || first == '_' => Ok(self.word().into()),
            _ => Err(self.unexpected("a key")),
        }
    }

    fn word(&mut self) -> &str {
        let word;
        (word, self.rest) = self
            .rest
            .split_at(self.rest.find(|c: char| !c.is_alphanumeric() && !"_.+-".contains(c)).unwrap_or(self.rest.len()));
        word
    }

    fn literal(&mut self) -> Result<Json, String> {
        let error = self.unexpected("a value");
        match self.word() {
            "null" | "None" => Ok(Json::Null),
            "true" | "True" => Ok(Json::Bool(true)),
            "false" | "False" => Ok(Json::Bool(false)),
            digits if serde_json::from_str::<serde_json::Number>(digits).is_ok() => Ok(Json::Number(digits.into())),
            _ => Err(error),
        }
    }

    fn string(&mut self) -> Result<String, String> {
        let opening = self.rest.chars().next().unwrap_or('"');
        let closing: &[char] = match opening {
            '"' => &['"'],
            '\'' => &['\''],
            '‘' | '’' => &['’'],
            _ => &['”', '“'],
        };
        // Written again as strict JSON, whose parser knows the escapes.
        let (mut strict, mut characters) = (String::from('"'), self.rest[opening.len_utf8()..].chars());
        loop {
            match characters.next().ok_or(CUT_OFF)? {
                last if closing.contains(&last) => break,
                '\\' => match characters.next().ok_or(CUT_OFF)? {
                    '\'' => strict.push('\''),
                    escaped => strict.extend(['\\', escaped]),
                },
                '"' => strict.push_str("\\\""),
                control if control.is_ascii_control() => strict.push_str(&format!("\\u{:04x}", control as u32)),
                other => strict.push(other),
            }
        }
        strict.push('"');
        let text = serde_json::from_str(&strict).map_err(|_| self.unexpected("a string with valid escapes"))?;
        self.rest = characters.as_str();
        Ok(text)
    }
}
