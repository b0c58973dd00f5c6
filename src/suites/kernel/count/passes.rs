//! Launches the two counting passes of a variant, and adds up what they record.

use std::collections::BTreeMap;
use std::rc::Rc;

use super::buffers::{instrumented_variant, is_storage_buffer};
use crate::base::error::{Error, ErrorCode, Result};
use crate::engine::case::{Binding, Dispatch, Variant};
use crate::engine::clock::Sampler;
use crate::engine::device::{Device, Observer};
use crate::engine::resource::ResourceId;
use crate::record::Environment;
use crate::record::counts::Counts;
use crate::wgsl::count::{
    CountTally, CountedBinding, CountedDispatch, InstrumentedShader, SECTOR_BYTES, TallyLayout, Trace,
    TraceLayout, add_up,
};
use crate::wgsl::front_end::ParsedShader;
use crate::wgsl::resource::{Access, Form};
use crate::wgsl::texture::texel;

/// The size of a group on NVIDIA's GPUs, whose sectors and banks the counts also follow.
const USUAL_GROUP_SIZE: u32 = 32;
/// The words that a launch may spend on footprints by line: 32 MiB, at one bit for every 32 bytes.
const TALLY_WORDS: usize = 1 << 23;
/// The words of a launch's trace: 8 MiB, which takes a few tenths of a second to analyse.
const TRACE_WORDS: usize = 1 << 21;
/// A sample that lands on the busiest workgroups overflows its buffer, and is taken again at a lower rate.
const TRACE_ATTEMPTS: usize = 3;

/// What each output of a launch held.
type Outputs = Vec<Vec<u8>>;

/// The error for a kernel that cannot be counted, from a clause that says why.
pub(super) fn uncountable(reason: String) -> Error {
    Error::new(ErrorCode::Unsupported, reason)
}

pub(super) struct CountedLaunch {
    pub counts: Counts,
    /// What the variant's outputs held after each pass.
    pub outputs: [Outputs; 2],
    pub stored_out_of_bounds: bool,
}

pub(super) struct CountingPasses<'a, D> {
    pub sampler: &'a mut Sampler<D>,
    pub observer: &'a dyn Observer,
}

impl<D: Device> CountingPasses<'_, D> {
    /// `source_names` has, for each dispatch, the name under which its lines are recorded.
    pub async fn count(mut self, plain: &Variant, source_names: &[String]) -> Result<CountedLaunch> {
        let shaders = instrument(plain.dispatches()).map_err(uncountable)?;
        let group_size = group_size(self.sampler.device.environment());
        let (tallies, tallied) = self.tally(plain, &shaders).await?;
        let (traces, traced) = self.trace(plain, &shaders, &tallies, group_size).await?;
        let counted = |index: usize| CountedDispatch {
            source_name: &source_names[index],
            source: &plain.dispatches()[index].shader.source,
            shader: &shaders[index],
            tally: &tallies[index],
            trace: &traces[index],
        };
        Ok(CountedLaunch {
            counts: add_up(&(0..shaders.len()).map(counted).collect::<Vec<_>>(), group_size),
            outputs: [tallied, traced],
            stored_out_of_bounds: shaders
                .iter()
                .zip(&tallies)
                .any(|(shader, tally)| shader.stored_out_of_bounds(tally)),
        })
    }

    async fn tally(
        &mut self,
        plain: &Variant,
        shaders: &[Rc<InstrumentedShader>],
    ) -> Result<(Vec<CountTally>, Outputs)> {
        let layouts: Vec<_> =
            shaders.iter().map(|shader| TallyLayout::new(shader, TALLY_WORDS / shaders.len())).collect();
        let words: Vec<_> = layouts.iter().map(TallyLayout::words).collect();
        let source = |index: usize, placement: &_| layouts[index].source(&shaders[index], placement);
        let variant =
            instrumented_variant(plain, shaders, &words, &self.sampler.device.environment().limits, source);
        let (outputs, records) = self.launch_pass(&variant.map_err(uncountable)?, &words).await?;
        let tallies = layouts
            .iter()
            .zip(shaders)
            .zip(records)
            .map(|((layout, shader), words)| layout.read(shader, &words));
        Ok((tallies.collect(), outputs))
    }

    async fn trace(
        &mut self,
        plain: &Variant,
        shaders: &[Rc<InstrumentedShader>],
        tallies: &[CountTally],
        group_size: u32,
    ) -> Result<(Vec<Trace>, Outputs)> {
        let plan = |(shader, tally): (&Rc<_>, _)| {
            TraceLayout::new(shader, tally, group_size, TRACE_WORDS / shaders.len())
        };
        let mut layouts: Vec<_> = shaders.iter().zip(tallies).map(plan).collect();
        for _ in 0..TRACE_ATTEMPTS {
            let words: Vec<_> = layouts.iter().map(TraceLayout::words).collect();
            let source = |index: usize, placement: &_| layouts[index].source(&shaders[index], placement);
            let variant = instrumented_variant(
                plain,
                shaders,
                &words,
                &self.sampler.device.environment().limits,
                source,
            );
            let (outputs, records) = self.launch_pass(&variant.map_err(uncountable)?, &words).await?;
            let thinned =
                layouts.iter_mut().zip(&records).map(|(layout, words)| layout.thin_if_overflowed(words));
            if thinned.filter(|&overflowed| overflowed).count() == 0 {
                let traces = layouts
                    .into_iter()
                    .zip(shaders)
                    .zip(records)
                    .map(|((layout, shader), words)| layout.read(shader, words));
                return Ok((traces.collect(), outputs));
            }
        }
        Err(uncountable("its work differs too much from one launch to the next to be sampled".to_owned()))
    }

    /// Launches an instrumented variant once. Returns the kernel's outputs, and what each dispatch recorded.
    async fn launch_pass(&mut self, variant: &Variant, words: &[usize]) -> Result<(Outputs, Vec<Vec<u32>>)> {
        let sampler = &mut *self.sampler;
        if let Err(error) = sampler.device.load(&[variant]).await?.remove(0) {
            let reason = error.message.lines().next().unwrap_or_default();
            return Err(uncountable(format!("the browser refused its instrumented copy ({reason})")));
        }
        // The copy can be many times slower than the kernel, so it is tried in part even where the user insists.
        if sampler.try_in_part(0, variant, self.observer).await?.is_err() {
            return Err(uncountable(
                "its instrumented copy would hold the GPU for too long. A smaller size can be counted"
                    .to_owned(),
            ));
        }
        let mut outputs = sampler.launch_once(0, None, variant, self.observer).await?;
        let records = outputs.split_off(outputs.len().saturating_sub(words.len()));
        if !records.iter().map(|bytes| bytes.len() / 4).eq(words.iter().copied()) {
            return Err(uncountable("its counters could not be read back".to_owned()));
        }
        let as_words = |bytes: Vec<u8>| bytes.chunks_exact(4).map(bytemuck::pod_read_unaligned).collect();
        Ok((outputs, records.into_iter().map(as_words).collect()))
    }
}

/// A software adapter's subgroups say nothing about a GPU, and neither does a range of sizes.
fn group_size(environment: &Environment) -> u32 {
    match environment.subgroup_sizes {
        Some([least, most]) if least == most && least > 0 && !environment.software => least,
        _ => USUAL_GROUP_SIZE,
    }
}

/// Marks each dispatch's shader. Dispatches that differ only in their uniforms share one.
fn instrument(dispatches: &[Dispatch]) -> Result<Vec<Rc<InstrumentedShader>>, String> {
    let first_sectors = first_sectors(dispatches)?;
    let described = |dispatch: &Dispatch| {
        dispatch.bindings.iter().map(|each| describe(each, &first_sectors)).collect::<Vec<_>>()
    };
    let mut shaders = Vec::<Rc<InstrumentedShader>>::new();
    for dispatch in dispatches {
        let (shader, bindings) = (&dispatch.shader, described(dispatch));
        let is_alike = |other: &Dispatch| {
            (&other.shader, other.workgroups) == (shader, dispatch.workgroups) && described(other) == bindings
        };
        if let Some(earlier) = dispatches.iter().position(is_alike).and_then(|index| shaders.get(index)) {
            shaders.push(earlier.clone());
            continue;
        }
        let parsed = ParsedShader::new(&shader.source)
            .and_then(|all| all.for_entry_point(&shader.entry, &shader.overrides));
        let parsed = parsed.map_err(|reason| format!("the WGSL front end cannot read it ({reason})"))?;
        shaders.push(Rc::new(InstrumentedShader::new(parsed, dispatch.workgroups, &bindings)?));
    }
    Ok(shaders)
}

/// Lays the launch's storage buffers end to end, each from a whole word of a footprint's bitmap.
fn first_sectors(dispatches: &[Dispatch]) -> Result<BTreeMap<ResourceId, u32>, String> {
    /// With 16 GiB of buffers, a bitmap of them all is 64 MiB, and two are as much as a binding is sure to hold.
    const MOST_SECTORS: u64 = 1 << 29;
    let (mut firsts, mut next) = (BTreeMap::new(), 0);
    for binding in
        dispatches.iter().flat_map(|dispatch| &dispatch.bindings).filter(|each| is_storage_buffer(each))
    {
        firsts.entry(binding.resource.id).or_insert_with(|| {
            let first = next;
            next += binding.resource.bytes.div_ceil(SECTOR_BYTES.into()).next_multiple_of(32);
            first as u32
        });
        if next > MOST_SECTORS || binding.resource.bytes > u32::MAX.into() {
            return Err(
                "its buffers are too large: the limit is under 4 GiB for one, and 16 GiB in all".to_owned()
            );
        }
    }
    Ok(firsts)
}

fn describe(binding: &Binding, first_sectors: &BTreeMap<ResourceId, u32>) -> CountedBinding {
    let slot = CountedBinding { group: binding.group, index: binding.index, ..CountedBinding::default() };
    match &binding.resource.form {
        Form::Texture(texture) => CountedBinding {
            texel_bytes: texel(&texture.format)
                .map_or(0, |(scalar, channels)| (scalar.size() * channels) as u32),
            is_filtered: binding.access == Access::Sampled { filtered: true },
            ..slot
        },
        _ if is_storage_buffer(binding) => CountedBinding {
            bytes: binding.resource.bytes as u32,
            first_sector: first_sectors[&binding.resource.id],
            ..slot
        },
        _ => slot,
    }
}

#[cfg(test)]
#[test]
fn a_group_is_a_subgroup_only_on_a_gpu_with_one_size() {
    let size = |subgroup_sizes, software| {
        group_size(&Environment { subgroup_sizes, software, ..Environment::default() })
    };
    assert_eq!(
        [
            size(Some([64, 64]), false),
            size(Some([32, 64]), false),
            size(Some([4, 4]), true),
            size(None, false)
        ],
        [64, 32, 32, 32]
    );
}
