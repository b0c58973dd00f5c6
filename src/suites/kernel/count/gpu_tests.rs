//! Counting the built-in kernels raises no alarm, and leaves their outputs right.

use wasm_bindgen_test::wasm_bindgen_test;

use super::passes::CountingPasses;
use crate::base::error::Result;
use crate::base::units::KIB;
use crate::engine::case::Case;
use crate::engine::clock::Sampler;
use crate::engine::device::{Device, Observer};
use crate::engine::gpu::Gpu;
use crate::engine::kernels::{fma, read};
use crate::engine::resource::Noise;
use crate::formats::codecs::{Format, fixture};
use crate::record::{Arithmetic, CheckStatus, Record};
use crate::roofline::kernels::workgroup_memory;
use crate::suites::device::kernels::matmul::{self, Style};
use crate::suites::device::kernels::{reduce, softmax, stream, transpose};
use crate::suites::quant::product::{Product, Weights};

struct NeverCancels;

impl Observer for NeverCancels {
    fn proceed(&self) -> Result<()> {
        Ok(())
    }

    fn hidden(&self) -> bool {
        false
    }

    fn advance(&self, _done: usize, _total: usize, _label: &str, _record: &Record) {}
}

/// What was wrong with a case's portable variant. Compiling the others too takes minutes on a software adapter.
async fn faults(sampler: &mut Sampler<Gpu>, case: &Case) -> Vec<String> {
    let (name, variant) = (&case.id, &case.variants[0]);
    let sources: Vec<_> = (0..variant.dispatches().len()).map(|index| index.to_string()).collect();
    let counted =
        CountingPasses { sampler, observer: &NeverCancels }.count(variant, &sources).await.expect(name);
    for (output, bytes) in counted.outputs.iter().flat_map(|pass| variant.outputs.iter().zip(pass)) {
        assert_eq!((output.judge)(bytes).status, CheckStatus::Passed, "{name}");
    }
    assert!(counted.counts.total.footprint_written_bytes > 0.0, "{name}");
    let marked = counted.counts.lines.iter().filter(|line| line.work.races + line.work.out_of_bounds > 0.0);
    marked.map(|line| format!("{name}: {}", line.text)).collect()
}

#[wasm_bindgen_test]
async fn built_in_kernels_have_no_races_and_stay_in_bounds() {
    let mut sampler = Sampler::new(Gpu::open().await.expect("the tests need a WebGPU adapter"));
    let (environment, input) = (sampler.device.environment().clone(), Noise::seeded(1));
    let product = |name: &str, columns: u32| {
        let format = Format::named(name).unwrap();
        let weights = Weights::new(format, &format.quantize(&fixture::source()).unwrap()).unwrap();
        Product::new(&weights, &input, [40, columns, 768], &environment.limits)
            .case(format!("{name} by {columns}"), &environment)
    };
    let cases = [
        read::bandwidth("read", 300 * KIB + 48, 256),
        stream::case("triad", stream::StreamOperation::Triad, 10_004),
        reduce::case("sum", 30_007, 256),
        softmax::case("softmax", 7, 1100, 256),
        transpose::case("transpose", 68, 100, 256),
        fma::case("fma", Arithmetic::F32, 300, fma::ROUNDS, 256),
        workgroup_memory::case("workgroup", 300, 256),
        matmul::case("naive", Style::Naive, Arithmetic::F32, [19, 22, 7]),
        // At a size that fits no tile, this kernel does read past its inputs, and discards what it gets.
        matmul::case("tiled", Style::Tiled, Arithmetic::F32, [128, 128, 32]),
        product("Q4_0", 1),
        product("Q4_K", 67),
    ];
    let mut found = Vec::new();
    for case in &cases {
        found.extend(faults(&mut sampler, case).await);
    }
    assert!(found.is_empty(), "{found:#?}");
}
