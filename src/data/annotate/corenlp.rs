//! A Stanford CoreNLP server, at the address that the user gave and no other.

use std::time::Duration;

use anyhow::{Context, Result, ensure};
use serde::Deserialize;

use super::tree::read_tree;
use super::{Sentence, Word};
use crate::common::control::Control;
use crate::common::wording::{counted, shortened};

const PROPERTIES: &str =
    r#"{"annotators":"tokenize,ssplit,pos,lemma,depparse,parse","ssplit.eolonly":"true","outputFormat":"json"}"#;
/// The server gives a request 15 seconds by default, and its parser is slow.
const BYTES_PER_REQUEST: usize = 2000;

#[derive(Deserialize)]
struct Reply {
    sentences: Vec<Parsed>,
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
struct Parsed {
    tokens: Vec<Token>,
    basic_dependencies: Vec<Dependency>,
    parse: String,
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
struct Token {
    original_text: String,
    pos: String,
}

#[derive(Deserialize)]
struct Dependency {
    dep: String,
    governor: usize,
    dependent: usize,
}

pub struct CoreNlp {
    address: String,
    agent: ureq::Agent,
}

impl CoreNlp {
    pub fn at(address: &str) -> Self {
        let config = ureq::Agent::config_builder().proxy(None).max_redirects(0).http_status_as_error(false);
        let config =
            config.timeout_connect(Some(Duration::from_secs(10))).timeout_global(Some(Duration::from_secs(300)));
        Self { address: format!("{}/", address.trim_end_matches('/')), agent: config.build().new_agent() }
    }

    /// No text may be blank.
    pub fn annotate(&self, mut texts: &[&str], control: &dyn Control) -> Result<Vec<Sentence>> {
        let mut sentences = Vec::new();
        while !texts.is_empty() {
            control.proceed()?;
            let sizes = texts.iter().scan(0, |sum, text| Some(std::mem::replace(sum, *sum + text.len())));
            let (batch, rest) = texts.split_at(sizes.take_while(|&before| before < BYTES_PER_REQUEST).count());
            sentences.extend(self.request(batch).context("the CoreNLP server failed")?);
            texts = rest;
        }
        Ok(sentences)
    }

    fn request(&self, texts: &[&str]) -> Result<Vec<Sentence>> {
        // The server takes more than line feeds for the end of a line.
        let lines: Vec<_> = texts.iter().map(|text| text.replace(char::is_whitespace, " ")).collect();
        let request =
            self.agent.post(&self.address).query("properties", PROPERTIES).content_type("text/plain; charset=utf-8");
        let mut response = request.send(lines.join("\n"))?;
        let body = response.body_mut().read_to_string()?;
        ensure!(response.status().is_success(), "{} {}", response.status(), shortened(body.trim(), 200));
        let Reply { sentences } = serde_json::from_str(&body).context("its answer is not CoreNLP's JSON")?;
        let mismatch =
            || format!("it gave {} for {}", counted(sentences.len(), "sentence"), counted(texts.len(), "line"));
        ensure!(sentences.len() == texts.len(), mismatch());
        sentences.into_iter().zip(texts).map(|(parsed, text)| parsed.into_sentence(text)).collect()
    }
}

impl Parsed {
    fn into_sentence(self, text: &str) -> Result<Sentence> {
        let count = self.tokens.len();
        let mut sentence = Sentence::default();
        for Token { original_text, pos } in self.tokens {
            let start = sentence.text.len();
            sentence.text += &original_text;
            sentence.words.push(Word { xpos: pos, ..Word::new(&original_text, start..sentence.text.len()) });
        }
        for Dependency { dep, governor, dependent } in self.basic_dependencies {
            let is_inside = (1..=count).contains(&dependent) && governor <= count;
            ensure!(is_inside, "a dependency names a word that the sentence lacks");
            sentence.words[dependent - 1].head = governor.checked_sub(1);
            sentence.words[dependent - 1].relation = dep.to_lowercase();
        }
        ensure!(self.parse.starts_with('('), "its parser gave up on \"{}\"", shortened(text, 60));
        sentence.tree = Some(read_tree(&self.parse, count)?);
        Ok(Sentence::joined(text, &[&sentence]))
    }
}
