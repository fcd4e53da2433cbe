//! Builds each family's tokenizer from the files that it has on the hub.

use std::collections::{HashMap, HashSet};
use std::sync::Arc;

use anyhow::{Context, Result, anyhow, ensure};
use serde_json::Value;
use tokenizers::models::bpe::BPE;
use tokenizers::pre_tokenizers::byte_level::ByteLevel;
use tokenizers::pre_tokenizers::metaspace::{Metaspace, PrependScheme};
use tokenizers::pre_tokenizers::sequence::Sequence;
use tokenizers::pre_tokenizers::whitespace::WhitespaceSplit;

use super::moses::Moses;
use super::sentencepiece::SentencePiece;
use super::splitter::Splitter;
use super::tokenizer::{Framing, Side};
use super::vocabulary::{Spelling, Vocabulary};
use super::{SEPARATOR, TokenId};
use crate::checkpoint::{Architecture, CONFIG_FILE, Checkpoint, Config, Family};

// The languages' ids follow the vocabulary in these orders, which no file of the model gives.
const M2M100: &str = "af am ar ast az ba be bg bn br bs ca ceb cs cy da de el en es et fa ff fi fr fy ga gd gl gu ha he hi hr ht hu hy \
    id ig ilo is it ja jv ka kk km kn ko lb lg ln lo lt lv mg mk ml mn mr ms my ne nl no ns oc or pa pl ps pt ro ru sd si \
    sk sl so sq sr ss su sv sw ta th tl tn tr uk ur uz vi wo xh yi yo zh zu";
const WMT21: &str = "en ha is ja cs ru zh de";
const MBART: &str = "ar_AR cs_CZ de_DE en_XX es_XX et_EE fi_FI fr_XX gu_IN hi_IN it_IT ja_XX kk_KZ ko_KR lt_LT lv_LV my_MM ne_NP nl_XX \
    ro_RO ru_RU si_LK tr_TR vi_VN zh_CN af_ZA az_AZ bn_IN fa_IR he_IL hr_HR id_ID ka_GE km_KH mk_MK ml_IN mn_MN mr_IN \
    pl_PL ps_AF pt_XX sv_SE sw_KE ta_IN te_IN th_TH tl_XX uk_UA ur_PK xh_ZA gl_ES sl_SI";
const FIRST_MBART_LANGUAGES: usize = 25;
const JSON: &str = "tokenizer.json";
const FAIRSEQ_MODEL: &str = "sentencepiece.bpe.model";

type Ids = HashMap<String, TokenId>;

pub(super) struct Loaded {
    pub source: Side,
    pub target: Side,
    pub framing: Framing,
    /// Pieces that are tokens of their own when the user types them.
    pub special: HashSet<String>,
    pub language_tags: Vec<String>,
}

pub(super) fn load(checkpoint: &Checkpoint, config: &Config) -> Result<Loaded> {
    let settings: Value = checkpoint.optional_json("tokenizer_config.json")?;
    let class = checkpoint.tokenizer_class()?;
    let files = Files { checkpoint, settings: &settings };
    match &config.architecture {
        Architecture::Lstm(_) => Ok(Loaded { special: HashSet::new(), ..files.marian()? }),
        Architecture::T5(_) if class.starts_with("ByT5") => files.bytes(),
        Architecture::T5(_) => files.t5(),
        Architecture::Bart(bart) => match bart.model_type {
            Family::Marian => files.marian(),
            Family::Bart => files.bart(),
            Family::Fsmt => files.fsmt(&checkpoint.json(CONFIG_FILE)?),
            Family::M2m100 if class.starts_with("M2M100") || !checkpoint.has(JSON) => files.m2m100(),
            Family::M2m100 => files.tagged_json(if settings["legacy_behaviour"] == true {
                Framing::TagLast
            } else {
                Framing::TagFirst
            }),
            Family::Mbart if checkpoint.has(JSON) => {
                files.tagged_json(if class.starts_with("MBart50") { Framing::TagFirst } else { Framing::TagLast })
            }
            Family::Mbart => files.mbart(class.starts_with("MBart50")),
        },
    }
}

fn is_common_special(piece: &str) -> bool {
    ["</s>", "<unk>", "<pad>"].contains(&piece)
        || piece.strip_prefix("<extra_id_").is_some_and(|rest| rest.ends_with('>'))
}

/// One splitter and one vocabulary for both sides. `extra` are special besides the common ones.
fn shared(splitter: Splitter, ids: Ids, spelling: Spelling, framing: Framing, extra: Vec<String>) -> Result<Loaded> {
    let special: HashSet<_> = ids
        .keys()
        .filter(|piece| is_common_special(piece))
        .chain(extra.iter().filter(|piece| ids.contains_key(*piece)))
        .cloned()
        .collect();
    let is_tag = |piece: &String| {
        matches!(framing, Framing::TagFirst | Framing::TagLast) && !piece.starts_with('<') && piece.contains('_')
    };
    let side = Side {
        splitter: splitter.into(),
        vocabulary: Vocabulary::new(ids, spelling, |piece| special.contains(piece))?.into(),
    };
    Ok(Loaded {
        source: side.clone(),
        target: side,
        framing,
        special,
        language_tags: extra.into_iter().filter(is_tag).collect(),
    })
}

fn numbered(pieces: impl IntoIterator<Item = String>) -> Ids {
    pieces.into_iter().zip(0..).collect()
}

struct Files<'a> {
    checkpoint: &'a Checkpoint,
    settings: &'a Value,
}

impl Files<'_> {
    fn sentencepiece(&self, file: &str) -> Result<SentencePiece> {
        SentencePiece::parse(&self.checkpoint.bytes(file)?).with_context(|| format!("{file} cannot be used"))
    }

    /// transformers never pads or cuts unless it is asked to, whatever the file says.
    fn json(&self) -> Result<tokenizers::Tokenizer> {
        let mut tokenizer = tokenizers::Tokenizer::from_bytes(self.checkpoint.bytes(JSON)?)
            .map_err(|error| anyhow!("{JSON} is damaged: {error}"))?;
        tokenizer.with_padding(None).with_truncation(None).map_err(|error| anyhow!(error))?;
        Ok(tokenizer)
    }

    fn merges(&self) -> Result<Vec<(String, String)>> {
        let text = String::from_utf8(self.checkpoint.bytes("merges.txt")?).context("merges.txt is damaged")?;
        let pair = |line: &str| {
            line.split_whitespace().map(str::to_owned).next().zip(line.split_whitespace().nth(1).map(str::to_owned))
        };
        Ok(text.lines().filter(|line| !line.starts_with("#version")).filter_map(pair).collect())
    }

    fn marian(&self) -> Result<Loaded> {
        let (source, target) = rayon::join(|| self.sentencepiece("source.spm"), || self.sentencepiece("target.spm"));
        let (source, target) = (source?, target?);
        ensure!(
            !source.has_byte_fallback && !target.has_byte_fallback,
            "its tokenizer uses byte fallback, which is not supported"
        );
        let ids: Ids = self.checkpoint.json("vocab.json")?;
        let mut language_tags: Vec<_> =
            ids.keys().filter(|piece| piece.starts_with(">>") && piece.ends_with("<<")).cloned().collect();
        language_tags.sort();
        let mut loaded =
            shared(Splitter::SentencePiece(source), ids, Spelling::Separators, Framing::TypedTag, Vec::new())?;
        loaded.target.splitter = Splitter::SentencePiece(target).into();
        if self.settings["separate_vocabs"] == true {
            loaded.target.vocabulary =
                Vocabulary::new(self.checkpoint.json("target_vocab.json")?, Spelling::Separators, is_common_special)?
                    .into();
        }
        Ok(Loaded { language_tags, ..loaded })
    }

    fn t5(&self) -> Result<Loaded> {
        let (ids, splitter) = if self.checkpoint.has("spiece.model") && !self.checkpoint.has(JSON) {
            let model = self.sentencepiece("spiece.model")?;
            (numbered(model.pieces.clone()), Splitter::SentencePiece(model))
        } else {
            // transformers splits T5's input this way whatever the file says.
            let (mut tokenizer, metaspace) = (self.json()?, Metaspace::new(SEPARATOR, PrependScheme::Always, true));
            tokenizer.with_pre_tokenizer(Some(Sequence::new(vec![WhitespaceSplit.into(), metaspace.into()])));
            (tokenizer.get_vocab(true), Splitter::Json(Box::new(tokenizer)))
        };
        shared(splitter, ids, Spelling::Separators, Framing::End, Vec::new())
    }

    fn bytes(&self) -> Result<Loaded> {
        let (first, bytes) =
            (["<pad>", "</s>", "<unk>"].map(str::to_owned), (0..=255u8).map(|byte| char::from(byte).to_string()));
        let ids = numbered(first.into_iter().chain(bytes).chain((0..125).map(|number| format!("<extra_id_{number}>"))));
        shared(Splitter::Bytes, ids, Spelling::Bytes, Framing::End, Vec::new())
    }

    fn bart(&self) -> Result<Loaded> {
        let mut tokenizer = if self.checkpoint.has(JSON) {
            self.json()?
        } else {
            let ids: Ids = self.checkpoint.json("vocab.json")?;
            let model = BPE::builder()
                .vocab_and_merges(ids.into_iter().collect::<tokenizers::models::bpe::Vocab>(), self.merges()?)
                .build();
            tokenizers::Tokenizer::new(model.map_err(|error| anyhow!("merges.txt is damaged: {error}"))?)
        };
        tokenizer.with_pre_tokenizer(Some(ByteLevel::new(self.settings["add_prefix_space"] == true, false, true)));
        tokenizer.with_post_processor(None::<ByteLevel>);
        let (ids, extra) = (tokenizer.get_vocab(true), ["<s>", "<mask>"].map(str::to_owned));
        shared(Splitter::Json(Box::new(tokenizer)), ids, Spelling::MappedBytes, Framing::Wrapped, extra.into())
    }

    fn tagged_json(&self, framing: Framing) -> Result<Loaded> {
        let tokenizer = self.json()?;
        let mut added: Vec<_> = tokenizer
            .get_added_tokens_decoder()
            .into_iter()
            .filter(|added| added.1.special)
            .map(|(id, added)| (id, added.content))
            .collect();
        added.sort();
        let ids = tokenizer.get_vocab(true);
        shared(
            Splitter::Json(Box::new(tokenizer)),
            ids,
            Spelling::Separators,
            framing,
            added.into_iter().map(|added| added.1).collect(),
        )
    }

    fn m2m100(&self) -> Result<Loaded> {
        let mut ids: Ids = self.checkpoint.json("vocab.json")?;
        let tags: Vec<_> = if self.settings["language_codes"] == "wmt21" { WMT21 } else { M2M100 }
            .split(' ')
            .map(|code| format!("__{code}__"))
            .collect();
        ids.extend(tags.iter().cloned().zip(ids.len() as TokenId..));
        shared(
            Splitter::SentencePiece(self.sentencepiece(FAIRSEQ_MODEL)?),
            ids,
            Spelling::Separators,
            Framing::TagFirst,
            [tags, vec!["<s>".to_owned()]].concat(),
        )
    }

    /// fairseq puts four tokens of its own in place of SentencePiece's three.
    fn mbart(&self, has_fifty: bool) -> Result<Loaded> {
        let (model, count) =
            (self.sentencepiece(FAIRSEQ_MODEL)?, if has_fifty { usize::MAX } else { FIRST_MBART_LANGUAGES });
        let added: Vec<_> = MBART.split(' ').take(count).chain(["<mask>"]).map(str::to_owned).collect();
        let ids = numbered(
            ["<s>", "<pad>", "</s>", "<unk>"]
                .map(str::to_owned)
                .into_iter()
                .chain(model.pieces.iter().skip(3).chain(&added).cloned()),
        );
        let framing = if has_fifty { Framing::TagFirst } else { Framing::TagLast };
        shared(
            Splitter::SentencePiece(model),
            ids,
            Spelling::Separators,
            framing,
            [added, vec!["<s>".to_owned()]].concat(),
        )
    }

    fn fsmt(&self, config: &Value) -> Result<Loaded> {
        let special = ["<s>", "</s>", "<unk>", "<pad>"].map(str::to_owned);
        let ranks: Arc<HashMap<_, _>> = Arc::new(self.merges()?.into_iter().zip(0..).collect());
        let side = |which: usize, file: &str| -> Result<_> {
            let language = [self.settings, config]
                .into_iter()
                .find_map(|file| file["langs"][which].as_str())
                .context("its files name no langs")?;
            let moses = Arc::new(Moses::new(language)?);
            let splitter = Splitter::Moses {
                moses: moses.clone(),
                ranks: ranks.clone(),
                lowers: self.settings["do_lower_case"] == true,
            };
            let vocabulary = Vocabulary::new(self.checkpoint.json(file)?, Spelling::Moses(moses), |piece| {
                special.iter().any(|other| other == piece)
            })?;
            Ok(Side { splitter: splitter.into(), vocabulary: vocabulary.into() })
        };
        Ok(Loaded {
            source: side(0, "vocab-src.json")?,
            target: side(1, "vocab-tgt.json")?,
            framing: Framing::End,
            special: special.into(),
            language_tags: Vec::new(),
        })
    }
}
