//! A model's chat template, rendered as transformers renders it.

use anyhow::{Context, Result, anyhow};
use minijinja::syntax::SyntaxConfig;
use minijinja::{Environment, Error, ErrorKind, Value, context};
use regex::Regex;

use crate::engine::checkpoint::{CHAT_TEMPLATE_FILE, Checkpoint};
use crate::engine::text::settings::{NAMED_TOKENS, Settings};

/// What `strftime_now` gives for each code. The day is fixed so that results repeat: it is the one that Llama 3's
/// templates fall back on.
const TODAY: [(&str, &str); 17] = [
    ("%Y", "2024"),
    ("%y", "24"),
    ("%m", "07"),
    ("%-m", "7"),
    ("%b", "Jul"),
    ("%B", "July"),
    ("%d", "26"),
    ("%-d", "26"),
    ("%e", "26"),
    ("%a", "Fri"),
    ("%A", "Friday"),
    ("%F", "2024-07-26"),
    ("%H", "00"),
    ("%M", "00"),
    ("%S", "00"),
    ("%T", "00:00:00"),
    ("%%", "%"),
];

pub(super) struct ChatTemplate {
    text: String,
    /// Such as `bos_token`, with their pieces.
    tokens: Vec<(&'static str, String)>,
}

impl ChatTemplate {
    /// A file of its own wins over the settings, which hold one template or a list of named ones.
    pub fn read(checkpoint: &Checkpoint, settings: &Settings) -> Result<Option<Self>> {
        let text = if checkpoint.has(CHAT_TEMPLATE_FILE) {
            let text = String::from_utf8(checkpoint.bytes(CHAT_TEMPLATE_FILE)?);
            Some(text.with_context(|| format!("{CHAT_TEMPLATE_FILE} is damaged"))?)
        } else {
            let field = &settings.fields["chat_template"];
            let default = field.as_array().into_iter().flatten().find(|named| named["name"] == "default");
            default.map_or(field, |named| &named["template"]).as_str().map(str::to_owned)
        };
        let tokens = NAMED_TOKENS.into_iter().filter_map(|name| Some((name, settings.named(name)?.to_owned())));
        Ok(text.map(|text| Self { text, tokens: tokens.collect() }))
    }

    pub fn render(&self, message: &str) -> Result<String> {
        // transformers' own block, `generation`, only marks the model's turns.
        let generation = Regex::new(r"(\{%[-+]?\s*(?:end)?)generation(\s*[-+]?%\})")?;
        let text = self.text.replace("\r\n", "\n");
        let text = generation.replace_all(&text, "${1}with${2}");

        let mut environment = Environment::new();
        environment.set_syntax(SyntaxConfig::builder().trim_blocks(true).lstrip_blocks(true).build()?);
        environment.set_unknown_method_callback(minijinja_contrib::pycompat::unknown_method_callback);
        environment.add_function("raise_exception", raise_exception);
        environment.add_function("strftime_now", strftime_now);
        for (name, piece) in &self.tokens {
            environment.add_global(*name, piece.clone());
        }
        let chat = context! {
            messages => vec![context! { role => "user", content => message }],
            add_generation_prompt => true,
            enable_thinking => false,
            tools => Value::from(()),
            documents => Value::from(()),
        };
        environment.render_str(&text, chat).map_err(|error| anyhow!("this model's chat template fails: {error}"))
    }
}

fn raise_exception(message: String) -> Result<String, Error> {
    Err(Error::new(ErrorKind::InvalidOperation, message))
}

fn strftime_now(format: &str) -> Result<String, Error> {
    let mut date = String::new();
    let mut rest = format;
    while let Some(start) = rest.find('%') {
        let Some((code, value)) = TODAY.into_iter().find(|(code, _)| rest[start..].starts_with(code)) else {
            return raise_exception(format!("the date format {format} is not supported"));
        };
        date.extend([&rest[..start], value]);
        rest = &rest[start + code.len()..];
    }
    Ok(date + rest)
}

#[cfg(test)]
mod tests {
    use super::ChatTemplate;

    fn rendered(text: &str) -> anyhow::Result<String> {
        ChatTemplate { text: text.to_owned(), tokens: vec![("bos_token", "<s>".to_owned())] }.render(" {{ a }} <b> ")
    }

    #[test]
    fn a_template_has_what_transformers_gives_it() {
        let text = "{{ bos_token }}\n  {% if tools is none and not enable_thinking %}\n{{ strftime_now('%d %b %Y') }}\n  \
            {% endif %}\n{% generation %}{{ messages[0].content.strip() }}{% endgeneration %}{{ pad_token }}\n";
        assert_eq!(rendered(text).unwrap(), "<s>\n26 Jul 2024\n{{ a }} <b>");
    }

    #[test]
    fn a_template_may_refuse() {
        let error = rendered("{{ raise_exception('A system message is needed') }}").unwrap_err();
        assert!(error.to_string().contains("A system message is needed"));
    }
}
