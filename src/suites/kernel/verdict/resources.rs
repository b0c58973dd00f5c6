//! The least time that counted work needs of each part of a device, at that device's measured roofs.

use super::Limit;
use crate::base::stats::ratio;
use crate::record::counts::{CountedWork, Counts};
use crate::record::{Arithmetic, Measurement};
use crate::roofline::{Roofline, RooflineModel};

pub(super) const SECTOR_BYTES: f64 = 32.0;
/// One pass of workgroup memory serves 32 banks of 4 bytes.
const BANK_PASS_BYTES: f64 = 128.0;
/// An access is scattered when its sectors hold more than this many times the bytes that it asked for.
/// Rows that start off a sector's edge stay below it.
const SCATTERED: f64 = 1.9;
/// A kernel uses the cache when it asks for this many times its footprint.
const REUSED: f64 = 1.5;
/// No roof is measured for these two kinds, so each is estimated in f32 operations, of which a multiply-add is
/// two. GPUs have a quarter as many units for special functions or fewer. Compilers fuse or drop about half of the
/// integer operations in a source, most of which only work out an index.
const FLOPS_A_SPECIAL_OPERATION: f64 = 8.0;
const FLOPS_AN_INTEGER_OPERATION: f64 = 1.0;

/// The parts of a device that counts can show to limit a kernel.
pub(super) const PARTS: [Limit; 5] =
    [Limit::Memory, Limit::ScatteredAccess, Limit::Cache, Limit::WorkgroupMemory, Limit::Compute];

pub(super) fn sector_bytes(work: &CountedWork) -> f64 {
    SECTOR_BYTES * (work.load_sectors + work.store_sectors + work.atomic_sectors)
}

pub(super) fn requests(work: &CountedWork) -> f64 {
    work.load_requests + work.store_requests + work.atomic_requests
}

pub(super) fn asked_bytes(work: &CountedWork) -> f64 {
    work.loaded_bytes + work.stored_bytes
}

pub(super) fn bank_passes(work: &CountedWork) -> f64 {
    work.bank_load_passes + work.bank_store_passes + work.bank_atomic_passes
}

/// The bytes that storage buffers, textures and workgroup memory served.
pub(super) fn traffic_bytes(work: &CountedWork) -> f64 {
    sector_bytes(work) + work.texture_bytes() + BANK_PASS_BYTES * bank_passes(work)
}

/// Whether a line's accesses to storage buffers waste most of their sectors. A line that only a lane or two
/// run is not scattered, although one sector is more than it asks for.
pub(super) fn is_scattered(line: &CountedWork) -> bool {
    let is_spread = sector_bytes(line) > 2.0 * SECTOR_BYTES * requests(line);
    // The line may also hold accesses that are not scattered, so loads and stores are each judged apart too.
    let sides = [(line.load_sectors, line.loaded_bytes), (line.store_sectors, line.stored_bytes)];
    let wastes = |(sectors, asked): (f64, f64)| SECTOR_BYTES * sectors > SCATTERED * asked;
    is_spread && (sides.into_iter().any(wastes) || sector_bytes(line) > SCATTERED * asked_bytes(line))
}

/// One kernel's counts beside the rates of the device that ran it. GB/s are bytes a nanosecond.
pub(super) struct ResourceTimes<'a> {
    pub counts: &'a Counts,
    roofline: &'a Roofline,
    bound_bytes: u64,
    /// The roof of main memory, or of the cache that held a warm run's data.
    pub memory_gbps: f64,
    /// The roof of the cache nearest to main memory, which serves every scattered sector.
    outer_cache_gbps: f64,
    /// The roof of the cache nearest to the cores, which serves every request.
    inner_cache_gbps: f64,
}

impl<'a> ResourceTimes<'a> {
    pub fn of(measurement: &'a Measurement, roofs: RooflineModel, roofline: &'a Roofline) -> Option<Self> {
        let memory_gbps = f64::from(roofs.peak_memory_bandwidth_gbps);
        // A device on which no cache was seen serves everything at the rate of its memory.
        let cache =
            |level: usize| roofline.memory_roofs.get(level).map_or(0.0, |roof| roof.gbps).max(memory_gbps);
        Some(Self {
            counts: measurement.counts.as_ref()?,
            roofline,
            bound_bytes: measurement.working_set_bytes,
            memory_gbps,
            outer_cache_gbps: cache(1),
            inner_cache_gbps: cache(roofline.memory_roofs.len() - 1),
        })
    }

    fn gflops(&self, arithmetic: Arithmetic) -> f64 {
        let roof = self.roofline.compute_roofs.iter().find(|roof| roof.arithmetic == arithmetic);
        roof.map_or(self.roofline.model.peak_compute_gflops.into(), |roof| roof.gflops)
    }

    /// The bytes that main memory must move for some work.
    pub fn footprint_bytes(&self, work: &CountedWork) -> f64 {
        work.least_memory_bytes(self.bound_bytes)
    }

    /// The part of the footprint that invocations asked for. The rest only shared a sector with it.
    pub fn useful_bytes(&self) -> f64 {
        let total = &self.counts.total;
        let unused = |footprint: f64, asked: f64| (footprint - asked).max(0.0);
        self.footprint_bytes(total)
            - unused(total.footprint_read_bytes, total.loaded_bytes)
            - unused(total.footprint_written_bytes, total.stored_bytes)
    }

    /// The time of the operations that have a measured roof.
    pub fn flops_ns(&self, work: &CountedWork) -> f64 {
        work.operations().into_iter().map(|(kind, count)| ratio(count, self.gflops(kind))).sum()
    }

    /// The time of all arithmetic if every lane took part.
    pub fn arithmetic_ns(&self, work: &CountedWork) -> f64 {
        let others =
            FLOPS_A_SPECIAL_OPERATION * work.special_ops + FLOPS_AN_INTEGER_OPERATION * work.integer_ops;
        self.flops_ns(work) + ratio(others, self.gflops(Arithmetic::F32))
    }

    /// The time that one line needs of one part of the device.
    pub fn line_ns(&self, part: Limit, line: &CountedWork) -> f64 {
        match part {
            Limit::Memory => ratio(self.footprint_bytes(line), self.memory_gbps),
            Limit::ScatteredAccess if is_scattered(line) => {
                // Sectors that nothing else uses come from main memory, and the others from the cache.
                let from_memory = ratio(self.footprint_bytes(line), self.memory_gbps);
                let wastes_memory = self.footprint_bytes(line) > SCATTERED * asked_bytes(line);
                ratio(sector_bytes(line), self.outer_cache_gbps).max(if wastes_memory {
                    from_memory
                } else {
                    0.0
                })
            }
            Limit::Cache => {
                // A request takes a whole turn of the cache, which could have given a word to every lane.
                let turns = requests(line) * 4.0 * f64::from(self.counts.group_size);
                let bytes = if is_scattered(line) { turns } else { turns.max(sector_bytes(line)) };
                ratio(bytes + line.texture_bytes(), self.inner_cache_gbps)
            }
            Limit::WorkgroupMemory => {
                ratio(BANK_PASS_BYTES * bank_passes(line), self.roofline.workgroup_memory_gbps.unwrap_or(0.0))
            }
            // A group takes as long over a step that only some of its lanes take part in.
            Limit::Compute if line.active_lane_share > 0.0 => {
                self.arithmetic_ns(line) / line.active_lane_share
            }
            Limit::Compute => self.arithmetic_ns(line),
            _ => 0.0,
        }
    }

    /// The time that the whole launch needs of one part of the device.
    pub fn launch_ns(&self, part: Limit) -> f64 {
        let total = &self.counts.total;
        let is_reused = asked_bytes(total) + total.texture_bytes() > REUSED * self.footprint_bytes(total);
        match part {
            Limit::Memory => ratio(self.useful_bytes(), self.memory_gbps),
            Limit::Cache if !is_reused => 0.0,
            _ => self.counts.lines.iter().map(|line| self.line_ns(part, &line.work)).sum(),
        }
    }
}
