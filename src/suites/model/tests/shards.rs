use super::{described, file};
use crate::formats::gguf::builder::HeaderBuilder;
use crate::suites::model::{ModelFile, join};

/// One of three. The first has the metadata and no tensors.
fn shard(stem: &str, index: u32) -> ModelFile {
    let builder = match index {
        0 => described("llama", &[("block_count", 1)]),
        1 => HeaderBuilder::new().tensor("token_embd.weight", &[32, 10], "F32"),
        _ => HeaderBuilder::new().tensor("output.weight", &[32, 10], "F16"),
    };
    let builder = builder.number("split.no", index).number("split.count", 3).number("split.tensors.count", 2);
    file(
        &if stem.is_empty() { "blob".to_owned() } else { format!("{stem}-{:05}-of-00003.GGUF", index + 1) },
        &builder,
    )
}

fn refusal(files: Vec<ModelFile>) -> String {
    join(files).unwrap_err().message
}

#[test]
fn shards_in_any_order_make_their_models() {
    let order = [("a", 2), ("b", 1), ("b", 0), ("", 1), ("a", 0), ("", 2), ("a", 1), ("b", 2), ("", 0)];
    let models = join(order.map(|(stem, index)| shard(stem, index)).into()).unwrap();
    let names: Vec<_> = models.iter().map(|model| (model.name.as_str(), model.input)).collect();
    assert_eq!(names, [("a.gguf", 0), ("b.gguf", 1), ("blob", 3)]);
    for model in models {
        assert_eq!((model.architecture.as_str(), model.files, model.weight_bytes()), ("llama", 3, 1920));
        // The output matrix is in another shard than the table, which is therefore not tied.
        assert_eq!(model.bytes_per_token(), 640 + 128);
    }
}

#[test]
fn a_missing_shard_is_named() {
    assert!(
        refusal(vec![shard("a", 0), shard("a", 2)]).contains("shard 2 (a-00002-of-00003.gguf) is missing")
    );
    assert!(refusal(vec![shard("", 1), shard("", 2)]).contains("shard 1 is missing"));
    assert!(refusal(vec![shard("a", 0), shard("a", 1), shard("b", 2)]).contains("shard 3"));
    assert!(refusal(vec![shard("a", 0), shard("a", 1), shard("a", 7)]).contains("past 3"));
}

#[test]
fn no_files_no_tensors_and_too_many_models_are_refused() {
    assert!(refusal(Vec::new()).contains("No model file"));
    assert!(refusal(vec![file("vocabulary", &described("llama", &[]))]).contains("has no tensors"));
    let one = file("a", &HeaderBuilder::new().tensor("a", &[1], "F32"));
    assert!(refusal(vec![one; 65]).contains("More than 64 models"));
}

#[test]
fn a_file_keeps_alike_tensors_of_a_layer_once_and_counts_them_all() {
    let mut builder = described("llama", &[("block_count", 2)]);
    for expert in 0..600 {
        builder = builder.tensor(&format!("blk.{}.ffn_down.{expert}.weight", expert / 400), &[32, 10], "F32");
    }
    let file = file("experts.gguf", &builder);
    assert_eq!(file.tensors.len(), 2);
    let model = join(vec![file]).unwrap().remove(0);
    assert_eq!((model.tensor_count(), model.layer_bytes), (600, vec![400 * 1280, 200 * 1280]));
}
