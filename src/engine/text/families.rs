//! Builds each class of tokenizer from the files that it has on the hub.

use std::sync::Arc;

use anyhow::{Context, Result, anyhow, ensure};
use serde_json::Value;
use tokenizers::models::bpe::{BPE, Vocab};
use tokenizers::pre_tokenizers::byte_level::ByteLevel;
use tokenizers::pre_tokenizers::metaspace::{Metaspace, PrependScheme};
use tokenizers::pre_tokenizers::sequence::Sequence;
use tokenizers::pre_tokenizers::whitespace::WhitespaceSplit;

use super::moses::Moses;
use super::pipeline::{Frame, Pipeline};
use super::sentencepiece::SentencePiece;
use super::settings::{Class, JSON_FILE, Settings};
use super::side::Side;
use super::splitter::{Ranks, Splitter};
use super::tags::is_language_tag;
use super::tokenizer::{Framing, Tokenizer};
use super::vocabulary::{Ids, Spelling};
use super::{SEPARATOR, TokenId, tags};
use crate::engine::checkpoint::{Architecture, CONFIG_FILE, Checkpoint, Config};

const FAIRSEQ_MODEL: &str = "sentencepiece.bpe.model";
/// Special in BART and in the families from fairseq.
const START_AND_MASK: [&str; 2] = ["<s>", "<mask>"];

impl Tokenizer {
    pub fn load(checkpoint: &Checkpoint, config: &Config) -> Result<Self> {
        if config.is_language_model() {
            return Self::load_causal(checkpoint, config);
        }
        let settings = Settings::read(checkpoint, &config.architecture)?;
        let files = Files { checkpoint, settings: &settings, end_token: config.end_token };
        let mbart = || tags::MBART.split(' ');
        let mut tokenizer = match settings.class {
            Class::Marian => files.marian(),
            Class::T5 => files.t5(),
            Class::ByT5 => files.bytes(),
            Class::Bart => files.bart(),
            Class::Fsmt => files.fsmt(&checkpoint.json(CONFIG_FILE)?),
            Class::M2m100 => files.m2m100(Framing::TagFirst),
            // The target's tag goes before the source, as a task does.
            Class::Small100 => files.m2m100(Framing::End),
            Class::Nllb if settings.fields["legacy_behaviour"] == true => files.nllb(Framing::TagLast),
            Class::Nllb => files.nllb(Framing::TagFirst),
            Class::Mbart => files.fairseq(mbart().take(tags::FIRST_MBART_LANGUAGES).collect(), Framing::TagLast),
            Class::Mbart50 => files.fairseq(mbart().collect(), Framing::TagFirst),
            Class::Own => files.own(Pipeline::read(checkpoint)?),
        }?;
        // An LSTM is trained to read a typed `</s>` as text.
        if matches!(config.architecture, Architecture::Lstm(_)) {
            tokenizer.source.added = None;
            tokenizer.target.added = None;
        }
        Ok(tokenizer)
    }
}

fn numbered(pieces: impl IntoIterator<Item = String>) -> Ids {
    pieces.into_iter().zip(0..).collect()
}

/// MADLAD's tags, such as `<2de>`.
fn is_target_tag(piece: &str) -> bool {
    let code = piece.strip_prefix("<2").and_then(|rest| rest.strip_suffix('>'));
    code.is_some_and(|code| code.starts_with(|first: char| first.is_ascii_alphabetic()))
}

/// What a tokenizer is built from. Each class has a method here.
struct Files<'a> {
    checkpoint: &'a Checkpoint,
    settings: &'a Settings,
    end_token: TokenId,
}

impl Files<'_> {
    /// With one side for source and target, and `</s>` after each sentence.
    fn tokenizer(&self, side: Side, framing: Framing, is_tag: fn(&str) -> bool) -> Tokenizer {
        let mut tags: Vec<_> = side.vocabulary.ids.iter().filter(|(piece, _)| is_tag(piece)).collect();
        tags.sort_by_key(|(_, id)| **id);
        Tokenizer {
            language_tags: tags.into_iter().map(|(piece, _)| piece.clone()).collect(),
            source: side.clone(),
            target: side,
            framing,
            frame: Frame { before: Vec::new(), after: vec![self.end_token] },
            end_token: self.end_token,
            causal: None,
        }
    }

    /// As [`Files::tokenizer`], where the tags are those added tokens that are written as tags.
    fn tagged(&self, side: Side, framing: Framing) -> Tokenizer {
        let mut tokenizer = self.tokenizer(side, framing, |piece| piece.contains('_') && is_language_tag(piece));
        tokenizer.language_tags.retain(|tag| tokenizer.source.vocabulary.added.contains(tag));
        tokenizer
    }

    fn side(&self, model: SentencePiece, ids: Ids, special: &[&str]) -> Result<Side> {
        Side::new(Splitter::SentencePiece(model), ids, Spelling::Separators, special, self.settings)
    }

    fn sentencepiece(&self, file: &str) -> Result<SentencePiece> {
        let model =
            SentencePiece::parse(&self.checkpoint.bytes(file)?).with_context(|| format!("{file} cannot be used"))?;
        // transformers' T5 leaves a file's byte fallback unused, and the other classes do not.
        ensure!(
            !model.has_byte_fallback || self.settings.class == Class::T5,
            "{file} uses byte_fallback, which is not supported"
        );
        Ok(model)
    }

    fn merges(&self) -> Result<Vec<(String, String)>> {
        let text = String::from_utf8(self.checkpoint.bytes("merges.txt")?).context("merges.txt is damaged")?;
        let pair = |line: &str| {
            let mut parts = line.split_whitespace().map(str::to_owned);
            parts.next().zip(parts.next())
        };
        Ok(text.lines().filter(|line| !line.starts_with("#version")).filter_map(pair).collect())
    }

    /// A model that was trained with a `tokenizer.json` of its own is read just as that file says.
    fn own(&self, pipeline: Pipeline) -> Result<Tokenizer> {
        let frame = pipeline.frame()?;
        let side = Side::of_pipeline(pipeline, &[], self.settings)?;
        let has_tag = |ids: &[TokenId]| ids.iter().any(|&id| is_language_tag(side.vocabulary.piece(id).0));
        // A multilingual model's file has the last source language written into its frame.
        Ok(match (has_tag(&frame.before), has_tag(&frame.after)) {
            (true, _) => self.tagged(side, Framing::TagFirst),
            (_, true) => self.tagged(side, Framing::TagLast),
            _ => Tokenizer { frame, ..self.tokenizer(side, Framing::End, is_target_tag) },
        })
    }

    fn marian(&self) -> Result<Tokenizer> {
        let has_two = self.settings.fields["separate_vocabs"] == true;
        let side = |model: &str, ids: &str| self.side(self.sentencepiece(model)?, self.checkpoint.json(ids)?, &[]);
        let (source, target) = rayon::join(
            || side("source.spm", "vocab.json"),
            || side("target.spm", if has_two { "target_vocab.json" } else { "vocab.json" }),
        );
        let is_tag = |piece: &str| piece.starts_with(">>") && piece.ends_with("<<");
        let tokenizer = self.tokenizer(source?, Framing::TypedTag, is_tag);
        Ok(Tokenizer { target: target?, ..tokenizer })
    }

    fn t5(&self) -> Result<Tokenizer> {
        if self.checkpoint.has("spiece.model") && !self.checkpoint.has(JSON_FILE) {
            const USUAL_SENTINELS: u64 = 100;
            let model = self.sentencepiece("spiece.model")?;
            let count = self.settings.fields["extra_ids"].as_u64().unwrap_or(USUAL_SENTINELS).min(1 << 16);
            let sentinels = (0..count).rev().map(|number| format!("<extra_id_{number}>"));
            let ids =
                numbered(model.pieces.iter().cloned().chain(sentinels.filter(|piece| !model.pieces.contains(piece))));
            return Ok(self.tokenizer(self.side(model, ids, &[])?, Framing::End, is_target_tag));
        }
        let mut pipeline = Pipeline::read(self.checkpoint)?;
        let is_unigram = matches!(pipeline.0.get_model(), tokenizers::ModelWrapper::Unigram(_));
        if !is_unigram || pipeline.splitting_step("Metaspace").is_none_or(|step| step["prepend_scheme"] == "never") {
            return self.own(pipeline);
        }
        // T5's files differ in how they write this step, and transformers takes this form for all.
        let metaspace = Metaspace::new(SEPARATOR, PrependScheme::Always, true);
        pipeline.0.with_pre_tokenizer(Some(Sequence::new(vec![WhitespaceSplit.into(), metaspace.into()])));
        Ok(self.tokenizer(Side::of_pipeline(pipeline, &[], self.settings)?, Framing::End, is_target_tag))
    }

    fn bytes(&self) -> Result<Tokenizer> {
        let special = ["<pad>", "</s>", "<unk>"].map(str::to_owned);
        let bytes = (0..=255u8).map(|byte| char::from(byte).to_string());
        let sentinels = (0..125).map(|number| format!("<extra_id_{number}>"));
        let ids = numbered(special.into_iter().chain(bytes).chain(sentinels));
        let side = Side::new(Splitter::Bytes, ids, Spelling::Bytes, &[], self.settings)?;
        Ok(self.tokenizer(side, Framing::End, is_target_tag))
    }

    fn bart(&self) -> Result<Tokenizer> {
        let mut pipeline = if self.checkpoint.has(JSON_FILE) {
            let pipeline = Pipeline::read(self.checkpoint)?;
            if pipeline.splitting_step("ByteLevel").is_none() {
                return self.own(pipeline);
            }
            pipeline
        } else {
            let ids = Vocab::from_iter(self.checkpoint.json::<Ids>("vocab.json")?);
            let model = BPE::builder().vocab_and_merges(ids, self.merges()?).build();
            Pipeline(tokenizers::Tokenizer::new(model.map_err(|error| anyhow!("merges.txt is damaged: {error}"))?))
        };
        let adds_space = self.settings.fields["add_prefix_space"] == true;
        pipeline.0.with_pre_tokenizer(Some(ByteLevel::default().add_prefix_space(adds_space).trim_offsets(false)));
        let start = pipeline.0.token_to_id("<s>").context("its vocabulary has no <s>")?;
        let side = Side::of_pipeline(pipeline, &START_AND_MASK, self.settings)?;
        let frame = Frame { before: vec![start], after: vec![self.end_token] };
        Ok(Tokenizer { frame, ..self.tokenizer(side, Framing::End, |_| false) })
    }

    fn m2m100(&self, framing: Framing) -> Result<Tokenizer> {
        let mut ids: Ids = self.checkpoint.json("vocab.json")?;
        let codes = if self.settings.fields["language_codes"] == "wmt21" { tags::WMT21 } else { tags::M2M100 };
        let tags: Vec<_> = codes.split(' ').map(|code| format!("__{code}__")).collect();
        ids.extend(tags.iter().cloned().zip(ids.len() as TokenId..));
        let special: Vec<_> = tags.iter().map(String::as_str).chain(["<s>"]).collect();
        Ok(self.tagged(self.side(self.sentencepiece(FAIRSEQ_MODEL)?, ids, &special)?, framing))
    }

    fn nllb(&self, framing: Framing) -> Result<Tokenizer> {
        let added = self.settings.added.iter().map(|token| token.content.as_str());
        let listed: Vec<_> = added.filter(|piece| is_language_tag(piece)).collect();
        // A fine-tune may list only the language that it added, with an id past those of the usual ones.
        let are_all_listed = listed.contains(&"eng_Latn");
        self.fairseq(if are_all_listed { listed } else { tags::NLLB.split(' ').collect() }, framing)
    }

    /// NLLB and mBART. Without a `tokenizer.json`, the ids of `tags` follow those of the pieces.
    fn fairseq(&self, tags: Vec<&str>, framing: Framing) -> Result<Tokenizer> {
        let special = [&tags[..], &START_AND_MASK].concat();
        if self.checkpoint.has(JSON_FILE) {
            let side = Side::of_pipeline(Pipeline::read(self.checkpoint)?, &special, self.settings)?;
            return Ok(self.tagged(side, framing));
        }
        let model = self.sentencepiece(FAIRSEQ_MODEL)?;
        // fairseq puts four tokens of its own in place of SentencePiece's three.
        let pieces =
            ["<s>", "<pad>", "</s>", "<unk>"].into_iter().chain(model.pieces.iter().skip(3).map(String::as_str));
        let ids = numbered(pieces.chain(tags).chain(["<mask>"]).map(str::to_owned));
        Ok(self.tagged(self.side(model, ids, &special)?, framing))
    }

    fn fsmt(&self, config: &Value) -> Result<Tokenizer> {
        let ranks: Arc<Ranks> = Arc::new(self.merges()?.into_iter().zip(0..).collect());
        let side = |which: usize, file: &str| -> Result<_> {
            let language = [&self.settings.fields, config].into_iter().find_map(|file| file["langs"][which].as_str());
            let moses = Arc::new(Moses::new(language.context("its files name no langs")?)?);
            let lowers = self.settings.fields["do_lower_case"] == true;
            let splitter = Splitter::Moses { moses: moses.clone(), ranks: ranks.clone(), lowers };
            Side::new(splitter, self.checkpoint.json(file)?, Spelling::Moses(moses), &["<s>"], self.settings)
        };
        let tokenizer = self.tokenizer(side(0, "vocab-src.json")?, Framing::End, |_| false);
        Ok(Tokenizer { target: side(1, "vocab-tgt.json")?, ..tokenizer })
    }
}
