//! Sorts files into models, joining the shards of each.

use super::file::{ModelFile, Shard};
use super::groups;
use crate::base::error::{Error, Result};
use crate::record::model::{ModelFacts, total};

/// This is more than the versions of one model that any repository offers. Each model adds its shapes to the
/// run.
pub(crate) const MOST_MODELS: usize = 64;
/// The ending that ggml gives a shard, with a 0 for each digit.
const SHARD_ENDING: &str = "-00000-of-00000.gguf";

/// Returns the indices of each model's files, in the order of each one's first file.
pub(crate) fn grouped(files: &[ModelFile]) -> Result<Vec<Vec<usize>>> {
    let mut groups: Vec<Vec<usize>> = Vec::new();
    for (index, file) in files.iter().enumerate() {
        match groups.iter_mut().find(|group| lacks(group.iter().map(|&other| &files[other]), file)) {
            Some(group) => group.push(index),
            None => groups.push(vec![index]),
        }
        check_count(groups.len())?;
    }
    check_count(groups.len())?;
    Ok(groups)
}

/// Returns the models in some files, in the same order.
pub(crate) fn join(mut files: Vec<ModelFile>) -> Result<Vec<ModelFacts>> {
    for (file, input) in files.iter_mut().zip(0..) {
        (file.facts.input, file.facts.url) = (file.input.unwrap_or(input), file.url.take());
    }
    let groups = grouped(&files)?;
    let mut files: Vec<_> = files.into_iter().map(Some).collect();
    let model =
        |group: Vec<usize>| model_of(group.into_iter().filter_map(|index| files[index].take()).collect());
    let mut models = groups.into_iter().map(model).collect::<Result<Vec<_>>>()?;
    tell_apart(&mut models);
    Ok(models)
}

/// Adds the place among the inputs to each name that several models have.
fn tell_apart(models: &mut [ModelFacts]) {
    let names: Vec<_> = models.iter().map(|model| model.name.clone()).collect();
    for model in
        models.iter_mut().filter(|model| names.iter().filter(|name| **name == model.name).count() > 1)
    {
        model.name = format!("{} (input {})", model.name, u64::from(model.input) + 1);
    }
}

pub(crate) fn check_count(models: usize) -> Result<()> {
    match models {
        0 => Err(Error::bad_input("No model file was given.")),
        1..=MOST_MODELS => Ok(()),
        _ => Err(Error::bad_input(format!("More than {MOST_MODELS} models were given, which is the limit."))),
    }
}

/// Returns a shard's name without its numbered ending, or `None` if the name has no such ending.
fn stem(name: &str) -> Option<&str> {
    let (stem, ending) = name.split_at_checked(name.len().checked_sub(SHARD_ENDING.len())?)?;
    let blank = |byte: u8| if byte.is_ascii_digit() { b'0' } else { byte.to_ascii_lowercase() };
    ending.bytes().map(blank).eq(SHARD_ENDING.bytes()).then_some(stem)
}

/// Whether a file is a shard that `set` still lacks. Blobs have no names, so their headers alone decide.
fn lacks<'a>(mut set: impl Iterator<Item = &'a ModelFile>, file: &ModelFile) -> bool {
    set.all(|other| {
        other.shard.zip(file.shard).is_some_and(|(theirs, own)| {
            (theirs.count, theirs.tensors) == (own.count, own.tensors)
                && theirs.index != own.index
                && stem(&other.facts.name) == stem(&file.facts.name)
        })
    })
}

fn model_of(mut set: Vec<ModelFile>) -> Result<ModelFacts> {
    let input = set[0].facts.input;
    set.sort_by_key(|file| file.shard.map(|shard| shard.index));
    let shard = set[0].shard;
    if let Some(shard) = shard {
        check_complete(&set, shard)?;
    }
    // Only the first shard has the model's metadata.
    let mut whole = set.remove(0);
    for ModelFile { facts, tensors, .. } in set {
        whole.facts.files += 1;
        whole.facts.file_bytes = total([whole.facts.file_bytes, facts.file_bytes]);
        whole.tensors.extend(tensors);
        facts.caveats.into_iter().for_each(|caveat| whole.facts.add_caveat(&caveat.code, caveat.message));
    }
    let mut model = ModelFacts { input, ..groups::facts_of(whole)? };
    if let Some(stem) = shard.and(stem(&model.name)) {
        model.name = format!("{stem}.gguf");
    }

    let (name, found) = (&model.name, model.tensor_count());
    if let Some(listed) = shard.and_then(|shard| shard.tensors).filter(|&listed| u64::from(listed) != found) {
        return Err(Error::bad_file(format!(
            "The shards of {name} hold {found} tensors, and should hold {listed}. They may be from different models."
        )));
    }
    if found == 0 {
        return Err(Error::bad_file(format!(
            "{name} has no tensors, so it is not a model. It may be a vocabulary."
        )));
    }
    Ok(model)
}

/// Fails if a shard is missing. `set` must be sorted, and must not hold any shard twice.
fn check_complete(set: &[ModelFile], Shard { count, .. }: Shard) -> Result<()> {
    let name = &set[0].facts.name;
    let indexes = || set.iter().filter_map(|file| file.shard).map(|shard| shard.index);
    if indexes().any(|index| index >= count) {
        return Err(Error::bad_file(format!("A shard of {name} is damaged: its number is past {count}.")));
    }
    let present = indexes().zip(0..).take_while(|(index, place)| index == place).count() as u32;
    if present == count {
        return Ok(());
    }
    let number = present + 1;
    let file = stem(name).map(|stem| format!(" ({stem}-{number:05}-of-{count:05}.gguf)")).unwrap_or_default();
    Err(Error::bad_file(format!(
        "{name} is one of {count} shards, and shard {number}{file} is missing. Give all {count} files together."
    )))
}
