//! Which tag or task a language chooses, on the tags of real models.

use std::path::Path;

use headscope::internals::app::{Action, ModelSource, Workspace};
use headscope::internals::common::language::{self, Languages};
use headscope::internals::data::corpus::CorpusSource;
use headscope::internals::engine::checkpoint::PrefixTask;
use headscope::internals::engine::decode::{Setup, Translator};
use headscope::internals::engine::kernels::Backend;
use serde_json::{Value, json};

use crate::support::*;
use crate::workspace::settle;

/// transformers' `FAIRSEQ_LANGUAGE_CODES`.
const NLLB: &str = "ace_Arab ace_Latn acm_Arab acq_Arab aeb_Arab afr_Latn ajp_Arab aka_Latn amh_Ethi apc_Arab arb_Arab ars_Arab \
    ary_Arab arz_Arab asm_Beng ast_Latn awa_Deva ayr_Latn azb_Arab azj_Latn bak_Cyrl bam_Latn ban_Latn bel_Cyrl \
    bem_Latn ben_Beng bho_Deva bjn_Arab bjn_Latn bod_Tibt bos_Latn bug_Latn bul_Cyrl cat_Latn ceb_Latn ces_Latn \
    cjk_Latn ckb_Arab crh_Latn cym_Latn dan_Latn deu_Latn dik_Latn dyu_Latn dzo_Tibt ell_Grek eng_Latn epo_Latn \
    est_Latn eus_Latn ewe_Latn fao_Latn pes_Arab fij_Latn fin_Latn fon_Latn fra_Latn fur_Latn fuv_Latn gla_Latn \
    gle_Latn glg_Latn grn_Latn guj_Gujr hat_Latn hau_Latn heb_Hebr hin_Deva hne_Deva hrv_Latn hun_Latn hye_Armn \
    ibo_Latn ilo_Latn ind_Latn isl_Latn ita_Latn jav_Latn jpn_Jpan kab_Latn kac_Latn kam_Latn kan_Knda kas_Arab \
    kas_Deva kat_Geor knc_Arab knc_Latn kaz_Cyrl kbp_Latn kea_Latn khm_Khmr kik_Latn kin_Latn kir_Cyrl kmb_Latn \
    kon_Latn kor_Hang kmr_Latn lao_Laoo lvs_Latn lij_Latn lim_Latn lin_Latn lit_Latn lmo_Latn ltg_Latn ltz_Latn \
    lua_Latn lug_Latn luo_Latn lus_Latn mag_Deva mai_Deva mal_Mlym mar_Deva min_Latn mkd_Cyrl plt_Latn mlt_Latn \
    mni_Beng khk_Cyrl mos_Latn mri_Latn zsm_Latn mya_Mymr nld_Latn nno_Latn nob_Latn npi_Deva nso_Latn nus_Latn \
    nya_Latn oci_Latn gaz_Latn ory_Orya pag_Latn pan_Guru pap_Latn pol_Latn por_Latn prs_Arab pbt_Arab quy_Latn \
    ron_Latn run_Latn rus_Cyrl sag_Latn san_Deva sat_Beng scn_Latn shn_Mymr sin_Sinh slk_Latn slv_Latn smo_Latn \
    sna_Latn snd_Arab som_Latn sot_Latn spa_Latn als_Latn srd_Latn srp_Cyrl ssw_Latn sun_Latn swe_Latn swh_Latn \
    szl_Latn tam_Taml tat_Cyrl tel_Telu tgk_Cyrl tgl_Latn tha_Thai tir_Ethi taq_Latn taq_Tfng tpi_Latn tsn_Latn \
    tso_Latn tuk_Latn tum_Latn tur_Latn twi_Latn tzm_Tfng uig_Arab ukr_Cyrl umb_Latn urd_Arab uzn_Latn vec_Latn \
    vie_Latn war_Latn wol_Latn xho_Latn ydd_Hebr yor_Latn yue_Hant zho_Hans zho_Hant zul_Latn";
/// From the model card of opus-mt-en-zh.
const OPUS_EN_ZH: &str = "cjy_Hans cjy_Hant cmn cmn_Hans cmn_Hant gan lzh lzh_Hans nan wuu yue yue_Hans yue_Hant";
/// Some of MADLAD's, with those that name no language.
const MADLAD: &str = "<2> <2CA> <2Hant> <2Thai> <2ace> <2ar> <2ca> <2de> <2en_xx_simple> <2en> <2fil> <2fr_CA> <2fr> \
    <2no> <2ru_Latn> <2ru> <2th> <2translate> <2zh_Hant> <2zh_Latn> <2zh>";
const GERMAN: &str = "translate English to German: ";
const FRENCH: &str = "translate English to French: ";

fn stated(source: &str, target: &str) -> Languages {
    let given = |code: &str| (!code.is_empty()).then(|| code.to_owned());
    Languages { source: given(source), target: given(target) }
}

fn family(name: &str) -> Setup {
    open(&in_repository(&format!("tests/fixtures/families/{name}")), Backend::Tuned)
}

/// The tiny T5 with t5-small's tasks.
fn t5_folder() -> tempfile::TempDir {
    let folder = copy_of("tests/fixtures/tiny-t5");
    let mut config: Value = fixture("tiny-t5/config");
    config["task_specific_params"] = json!({
        "summarization": {"prefix": "summarize: "},
        "translation_en_to_de": {"prefix": GERMAN},
        "translation_en_to_fr": {"prefix": FRENCH},
        "translation_en_to_ro": {"prefix": "translate English to Romanian: "},
    });
    std::fs::write(folder.path().join("config.json"), config.to_string()).unwrap();
    folder
}

fn with_targets(tags: impl Iterator<Item = String>, own_languages: Languages) -> Setup {
    let tasks = PrefixTask::of_tags(&tags.collect::<Vec<_>>());
    Setup::new(Translator { tasks, own_languages, ..Translator::clone(&family("marian").model) })
}

fn steered(setup: &Setup, languages: Languages, corpus: Option<CorpusSource>) -> Result<Setup, String> {
    let source = ModelSource { languages, corpus, ..ModelSource::named("") };
    source.applied_to(setup.clone()).map_err(|error| error.to_string())
}

fn prefix(setup: &Setup, source: &str, target: &str) -> Result<String, String> {
    steered(setup, stated(source, target), None).map(|setup| setup.prefix)
}

fn written(folder: &Path, name: &str, text: &str) -> CorpusSource {
    std::fs::write(folder.join(name), text).unwrap();
    CorpusSource::files(&[folder.join(name)])
}

/// `cases` are `wanted=tag`, with no tag for a refusal.
#[track_caller]
fn assert_choices(tags: &[&str], cases: &str) {
    let choice = |case: &str| {
        let wanted = case.split_once('=').unwrap().0;
        format!("{wanted}={}", language::closest(wanted, tags).map_or("", |place| language::bare(tags[place])))
    };
    let wrong: Vec<_> = cases.split(", ").filter(|case| choice(case) != *case).map(choice).collect();
    assert_eq!(wrong, [""; 0]);
}

fn tags_of(setup: &Setup) -> Vec<&str> {
    setup.model.language_choices().iter().map(String::as_str).collect()
}

#[test]
fn regions_scripts_macrolanguages_and_names_find_nllb_tags() {
    let tags: Vec<_> = NLLB.split(' ').collect();
    assert_choices(
        &tags,
        "zh-TW=zho_Hant, zh_HK=zho_Hant, zh-hant=zho_Hant, zh=zho_Hans, zh-CN=zho_Hans, cmn=zho_Hans, \
         Chinese=zho_Hans, Traditional Chinese=zho_Hant, Cantonese=yue_Hant, ar=arb_Arab, ar-EG=arb_Arab, \
         Arabic=arb_Arab, Egyptian Arabic=arz_Arab, fa=pes_Arab, Persian=pes_Arab, fa-AF=prs_Arab, sw=swh_Latn, \
         Swahili=swh_Latn, no=nob_Latn, Norwegian=nob_Latn, nn=nno_Latn, ms=zsm_Latn, ko=kor_Hang, ko-KR=kor_Hang, \
         ja-JP=jpn_Jpan, pt-BR=por_Latn, es-419=spa_Latn, tl=tgl_Latn, fil=tgl_Latn, tw=twi_Latn, ak=aka_Latn, \
         ajp=ajp_Arab, apc=apc_Arab, iw=heb_Hebr, ger=deu_Latn, Greek=ell_Grek, ks-Deva=kas_Deva, ks=kas_Arab, \
         az=azj_Latn, ps=pbt_Arab, ku=kmr_Latn, en_XX=eng_Latn, sr=srp_Cyrl, sr-Latn=, xx=, Klingon=, =",
    );
    for (place, tag) in tags.iter().enumerate() {
        assert_eq!(language::closest(&tag.replace('_', "-"), &tags), Some(place), "{tag}");
    }
}

#[test]
fn m2m100_and_mbart_take_nllb_codes_and_nllb_takes_theirs() {
    let m2m100 = family("m2m100");
    assert_choices(
        &tags_of(&m2m100),
        "arb_Arab=ar, pes_Arab=fa, swh_Latn=sw, nob_Latn=no, zho_Hans=zh, nso_Latn=ns, kor_Hang=ko, pbt_Arab=ps, \
         tgl_Latn=tl, Asturian=ast, arz_Arab=",
    );
    let mbart = family("mbart50");
    assert_choices(&tags_of(&mbart), "arb_Arab=ar_AR, en-GB=en_XX, zh=zh_CN, zho_Hans=zh_CN, fil=tl_XX, zh-TW=");

    let nllb: Vec<_> = NLLB.split(' ').collect();
    let lacking =
        |setup| Vec::from_iter(tags_of(setup).into_iter().filter(|tag| language::closest(tag, &nllb).is_none()));
    assert_eq!(lacking(&m2m100), ["__br__", "__fy__"]);
    assert_eq!(lacking(&mbart), [""; 0]);

    assert!(steered(&m2m100, stated("en", "zh-TW"), None).err().unwrap().contains("the script of zh-TW"));
    let from_traditional = steered(&m2m100, stated("zh-TW", "en"), None).unwrap();
    assert_eq!(from_traditional.decoding().languages.unwrap(), ["__zh__", "__en__"]);
}

#[test]
fn usual_names_of_columns_are_not_taken_for_rare_codes() {
    assert_eq!(["src", "in", "src_text", "ref"].map(language::from_code), [None; 4]);
    assert_eq!(["arb_Arab", "cmn_Hans", "<2de>", "tgl"].map(language::plain_code), ["ar", "zh", "de", "tl"]);
}

#[test]
fn a_model_with_many_targets_starts_on_the_obvious_one() {
    let opus = with_targets(OPUS_EN_ZH.split(' ').map(|code| format!(">>{code}<<")), stated("eng", "zho"));
    for (target, tag) in
        [("", "cmn_Hans"), ("zh", "cmn_Hans"), ("zh-TW", "cmn_Hant"), ("cmn", "cmn"), ("yue-HK", "yue_Hant")]
    {
        assert_eq!(prefix(&opus, "", target).unwrap(), format!(">>{tag}<< "));
    }
    assert!(prefix(&opus, "", "de").unwrap_err().contains("into German (de); it has cjy_Hans, "));
    assert!(prefix(&opus, "fi", "").unwrap_err().contains("reads English (eng), not Finnish"));

    let madlad = with_targets(MADLAD.split(' ').map(str::to_owned), Languages::default());
    let cases = [("", "en"), ("de", "de"), ("ca", "ca"), ("Thai", "th"), ("en-US", "en"), ("zh-TW", "zh_Hant")];
    let more = [("zho_Hans", "zh"), ("fr-CA", "fr_CA"), ("fr-BE", "fr"), ("nb", "no"), ("rus", "ru"), ("tl", "fil")];
    for (target, tag) in cases.into_iter().chain(more) {
        assert_eq!(prefix(&madlad, "", target).unwrap(), format!("<2{tag}> "));
    }
    assert_eq!(prefix(&madlad, "en", "").unwrap(), "<2de> ");
}

#[test]
fn a_t5_takes_the_task_of_its_languages_and_refuses_a_pair_that_it_lacks() {
    let folder = t5_folder();
    let t5 = open(folder.path(), Backend::Tuned);
    assert_eq!([prefix(&t5, "", ""), prefix(&t5, "en", "")].map(Result::unwrap), [GERMAN; 2]);
    assert_eq!([prefix(&t5, "", "fr"), prefix(&t5, "eng_Latn", "French")].map(Result::unwrap), [FRENCH; 2]);
    assert!(prefix(&t5, "", "fi").unwrap_err().contains("no task that translates into Finnish"));
    assert!(prefix(&t5, "de", "fr").unwrap_err().contains("from German (de) into French (fr)"));
    assert!(prefix(&t5, "de", "").unwrap_err().contains("from German (de);"));

    let retrained = Setup::new(Translator { own_languages: stated("en", "fi"), ..Translator::clone(&t5.model) });
    assert_eq!([prefix(&retrained, "", ""), prefix(&retrained, "en", "fi")].map(Result::unwrap), [""; 2]);
}

#[test]
fn a_source_that_starts_with_a_task_gets_no_second() {
    let marian = family("marian");
    let german = steered(&marian, Languages::default(), None).unwrap();
    assert_eq!(german.prefix, ">>deu<< ");
    assert_eq!(german.source(">>fra<< a cat").unwrap().ids(), marian.source(">>fra<< a cat").unwrap().ids());
}

#[test]
fn a_model_of_one_pair_refuses_other_languages_unless_it_is_given_a_prefix() {
    assert_eq!(steered(&ZH_EN, stated("zh-TW", "eng"), None).unwrap().label_note(), None);
    assert!(prefix(&ZH_EN, "", "de").unwrap_err().contains("writes English (en), not German (de)"));
    assert!(prefix(&ZH_EN, "fi", "").unwrap_err().contains("reads Chinese (zh), not Finnish (fi)"));
    let labelled = ModelSource { prefix: Some(String::new()), languages: stated("", "de"), ..ModelSource::named("") };
    assert!(labelled.applied_to(ZH_EN.clone()).unwrap().label_note().unwrap().contains("German (de) only labels"));
    for group in ["mul", "ROMANCE", "gem", "en_el_es_fi"] {
        let model = Setup::new(Translator { own_languages: stated(group, "en"), ..Translator::clone(&ZH_EN.model) });
        assert_eq!(prefix(&model, "fr", "en").unwrap(), "", "{group}");
    }
}

#[test]
fn the_corpus_names_the_languages_that_the_user_does_not() {
    let folder = t5_folder();
    let t5 = open(folder.path(), Backend::Tuned);
    let file = |name, text| written(folder.path(), name, text);
    let table = file("table.tsv", "fr\ten\nUn chat dort.\tA cat sleeps.\n");
    let references = vec![file("test.fr", "Un chat dort.\n").file.unwrap()];
    let aligned = CorpusSource { references, ..file("test.en", "A cat sleeps.\n") };
    for corpus in [table.clone(), aligned] {
        assert_eq!(steered(&t5, Languages::default(), Some(corpus)).unwrap().prefix, FRENCH);
    }
    assert_eq!(steered(&t5, stated("", "de"), Some(table)).unwrap().prefix, GERMAN);

    let tags =
        |corpus, target| steered(&family("m2m100"), stated("", target), Some(corpus)).unwrap().decoding().languages;
    assert_eq!(tags(file("pair.tsv", "fi\tar\nKissa nukkuu.\tقطة نائمة.\n"), "").unwrap(), ["__fi__", "__ar__"]);
    assert_eq!(tags(file("my_test.txt", "A cat sleeps.\n"), "fi").unwrap(), ["__en__", "__fi__"]);
}

#[test]
fn the_window_follows_its_corpus_and_a_task_from_its_menu_replaces_the_stated_language() {
    let folder = t5_folder();
    let model = ModelSource::named(folder.path().to_str().unwrap());
    let corpus = written(folder.path(), "table.tsv", "en\tfr\nA cat sleeps.\tUn chat dort.\n");
    let mut workspace = Workspace::new(offline_options(), || {});
    let state = settle(&mut workspace, [Action::OpenCorpus(corpus), Action::OpenModel(model.clone())]);
    assert_eq!(state.setup().unwrap().prefix, FRENCH);

    settle(&mut workspace, [Action::OpenModel(ModelSource { languages: stated("", "fr"), ..model })]);
    let state = settle(&mut workspace, [Action::SetPrefix(GERMAN.to_owned())]);
    assert_eq!(state.setup().unwrap().languages(), stated("en", "de"));
}

/// The release let a workspace state any language beside any task.
#[test]
fn a_workspace_keeps_its_lack_of_a_task_whatever_language_it_states() {
    let folder = t5_folder();
    let mut saved: Value =
        serde_json::from_slice(&std::fs::read(in_repository("tests/fixtures/format-1.headscope")).unwrap()).unwrap();
    let model = &mut saved["settings"]["model"];
    model["name"] = json!(folder.path());
    model["is_folder"] = json!(true);
    model["decoding"]["prefix"] = json!("");
    model["languages"] = json!({"source": null, "target": "fi"});
    let path = folder.path().join("old.headscope");
    std::fs::write(&path, saved.to_string()).unwrap();
    let mut workspace = Workspace::new(offline_options(), || {});
    let setup = settle(&mut workspace, [Action::OpenWorkspace(path)]).setup().unwrap();
    assert_eq!((setup.prefix.as_str(), setup.languages()), ("", stated("", "fi")));
}

#[cfg(feature = "bundled")]
#[test]
fn commands_take_the_task_as_the_window_does() {
    let folder = t5_folder();
    let ids = |flags: &str| {
        let line = crate::commands::run_in(folder.path(), &format!("tokenize --model . --sentence cat {flags}"), "");
        serde_json::from_str::<Value>(&line.unwrap()).unwrap()["source"]["ids"].take()
    };
    let t5 = open(folder.path(), Backend::Tuned);
    for (flags, prefix) in [("", GERMAN), ("--target-lang French", FRENCH), ("--prefix=", "")] {
        assert_eq!(ids(flags), json!(t5.source(&format!("{prefix}cat")).unwrap().ids()), "{flags}");
    }
}
