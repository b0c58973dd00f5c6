use std::cell::Cell;

use futures::FutureExt;
use proptest::collection::vec;
use proptest::prelude::*;
use proptest::sample::{Index, select};
use proptest::test_runner::RngSeed;

use super::builder::{FILL, GraphBuilder};
use super::{OnnxGraph, OnnxPlace};
use crate::base::error::{ErrorCode, Result};
use crate::base::units::MIB;
use crate::formats::byte_source::ByteSource;

/// Bytes that arrive in pieces from a server that does not tell their size, and a count of those fetched.
struct Pieces<'a> {
    bytes: &'a [u8],
    piece: u64,
    fetched: Cell<u64>,
}

impl ByteSource for Pieces<'_> {
    fn size(&self) -> Option<u64> {
        None
    }

    async fn read(&self, offset: u64, length: u64) -> std::io::Result<Vec<u8>> {
        let bytes = ByteSource::read(self.bytes, offset, length.min(self.piece)).await?;
        self.fetched.set(self.fetched.get() + bytes.len() as u64);
        Ok(bytes)
    }
}

fn read(file: &(impl ByteSource + ?Sized)) -> Result<OnnxGraph> {
    OnnxGraph::read(file).now_or_never().unwrap()
}

fn refusal(bytes: &[u8]) -> String {
    read(bytes).unwrap_err().message
}

fn sample() -> GraphBuilder {
    let branch =
        GraphBuilder::default().tensor("inner", "F16", &[3, 5]).input("not the model's", "F32", &[1]);
    GraphBuilder::default()
        .node("MatMulNBits", &["x", "packed", ""], "y", &[("K", 64), ("axis", -1)])
        .constant("large", "F32", &[32, 32])
        .constant("small", "I64", &[4])
        .branches(&[&branch])
        .tensor("odd", "U4", &[3, 3])
        .external("far", "F32", &[1 << 20, 1 << 12], "data/weights", 1 << 33)
        .input("x", "F16", &[0, 64])
        .output("y", "F16", &[0, 8])
}

#[test]
fn tensors_come_from_initializers_subgraphs_and_large_constants() {
    let graph = read(&sample().bytes()[..]).unwrap();
    let tensors: Vec<_> =
        graph.tensors.iter().map(|each| (&*each.name, each.element.name, each.bytes)).collect();
    assert_eq!(
        tensors,
        [("large", "F32", 4096), ("inner", "F16", 30), ("odd", "U4", 5), ("far", "F32", 1 << 34)]
    );
    assert_eq!(graph.tensors[3].place, OnnxPlace::External { file: "data/weights".into(), offset: 1 << 33 });
    let node = &graph.nodes[0];
    assert_eq!((node.int("K"), node.int("axis"), node.inputs.len()), (Some(64), None, 3));
    assert_eq!((graph.inputs.len(), &graph.inputs[0].shape[..]), (1, &[None, Some(64)][..]));
}

#[test]
fn weights_are_passed_over() {
    let add = |graph: GraphBuilder, index| graph.tensor(&format!("w{index}"), "F32", &[1024, 1024]);
    let bytes = (0..8).fold(GraphBuilder::default(), add).output("y", "F32", &[1]).bytes();
    let file = Pieces { bytes: &bytes, piece: u64::MAX, fetched: Cell::new(0) };
    assert_eq!(read(&file).unwrap().tensors.len(), 8);
    assert!(file.fetched.get() < 3 * MIB / 2, "{} of {} bytes", file.fetched.get(), bytes.len());
}

#[test]
fn each_kind_of_damage_is_named() {
    let whole = sample().bytes();
    assert!(refusal(&whole[..whole.len() - 1]).contains("cut off"));
    assert!(refusal(&[&whole[..5], &vec![0; whole.len()]].concat()).contains("incomplete"));
    let huge = GraphBuilder::default().external("w", "F32", &[1 << 30, 1 << 30], "data", 0);
    assert!(refusal(&huge.bytes()).contains("overflows"));
    for path in ["../secret", "/etc/passwd", "a/../../b", "..\\b", "C:\\b", "https://example.com/b", ""] {
        let outside = GraphBuilder::default().external("w", "F32", &[1], path, 0);
        assert!(refusal(&outside.bytes()).contains("within the model's folder"), "{path}");
    }
}

#[test]
fn nesting_and_dimensions_have_limits() {
    let nested =
        |depth| (0..depth).fold(sample(), |inner, _| GraphBuilder::default().branches(&[&inner])).bytes();
    assert!(read(&nested(31)[..]).is_ok());
    assert!(refusal(&nested(32)).contains("more than 32 graphs inside one another"));
    assert!(refusal(&GraphBuilder::default().tensor("w", "F32", &[1; 17]).bytes()).contains("16 dimensions"));
}

proptest! {
    #![proptest_config(ProptestConfig {
        cases: 300,
        rng_seed: RngSeed::Fixed(1),
        failure_persistence: None,
        ..ProptestConfig::default()
    })]

    #[test]
    fn each_tensors_range_holds_its_data_however_the_bytes_arrive(
        tensors in vec((select(&["F32", "F16", "I64", "U8", "I4"][..]), vec(0..20u64, 0..4)), 1..6),
        piece in 1..200u64,
    ) {
        let add = |graph: GraphBuilder, (element, shape): &(&str, Vec<u64>)| graph.tensor("w", element, shape);
        let bytes = tensors.iter().fold(GraphBuilder::default(), add).bytes();
        let graph = read(&bytes[..])?;
        prop_assert_eq!(&graph, &read(&Pieces { bytes: &bytes, piece, fetched: Cell::new(0) })?);
        prop_assert_eq!(graph.tensors.len(), tensors.len());
        for (tensor, (element, shape)) in graph.tensors.iter().zip(&tensors) {
            prop_assert_eq!((tensor.element.name, &tensor.shape), (*element, shape));
            let OnnxPlace::Inline { offset } = tensor.place else { panic!("{tensor:?}") };
            prop_assert!(bytes[offset as usize..][..tensor.bytes as usize].iter().all(|&byte| byte == FILL));
        }
    }

    #[test]
    fn a_file_cut_anywhere_is_refused_as_cut_off(at: Index) {
        let bytes = sample().bytes();
        prop_assert!(refusal(&bytes[..at.index(bytes.len())]).contains("cut off"));
    }

    #[test]
    fn damaged_bytes_are_read_or_refused(edits in vec((any::<Index>(), any::<u8>()), 1..5)) {
        let mut bytes = GraphBuilder::default().branches(&[&GraphBuilder::default().tensor("w", "U8", &[2, 2])])
            .external("far", "F32", &[64], "data", 64).input("x", "F16", &[0, 64]).bytes();
        let length = bytes.len();
        edits.into_iter().for_each(|(at, byte)| bytes[at.index(length)] = byte);
        match read(&bytes[..]) {
            Ok(graph) => prop_assert!(graph.end <= length as u64),
            Err(error) => prop_assert_eq!(error.code, ErrorCode::BadFile),
        }
    }
}
