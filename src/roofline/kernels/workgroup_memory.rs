//! The kernel that measures the bandwidth of workgroup memory.

use crate::base::shader_file::shader_file;
use crate::engine::built_in::exact_variant;
use crate::engine::case::{Case, Shader};
use crate::engine::check::Element;
use crate::engine::kernels::fma::ROUNDS;
use crate::record::Subject;

const SOURCE: &str = shader_file!("roofline/workgroup_memory.wgsl");

pub(crate) fn case(id: &str, invocations: u32, lanes: u32) -> Case {
    // The shader declares the same `BANDS` and `WIDTH`.
    let (bands, width, stride) = (8, 64, 8);
    let reference = |lane: u64| {
        let columns = (0..ROUNDS).map(|round| (lane as u32 + round * stride) % width);
        let places = columns.flat_map(|column| (0..bands).map(move |band| band * width + column));
        f64::from(places.fold(0u32, |sum, at| sum.wrapping_add(at * at * 16)))
    };
    let shader = Shader::built_in(&[SOURCE], lanes, &[]).using_memory(bands * width * 16);
    let fields = [("rounds", ROUNDS), ("stride", stride)];
    let variant =
        exact_variant("vec4 reads", shader, invocations, &fields, Element::U32, width.into(), reference);
    let bytes = f64::from(invocations) * f64::from(ROUNDS * bands * 16);
    Case {
        id: id.to_owned(),
        subject: Subject::WorkgroupMemory,
        bytes,
        variants: vec![variant],
        ..Case::default()
    }
}
