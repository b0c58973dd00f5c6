// What every browser consumer does. It reaches both entries, both WebAssembly modules and the charts.

export async function use({ createProfiler, exportReport, quantize }, { startCapture }) {
  const profiler = await createProfiler();
  const report = await profiler.profileDevice({ only: 'bandwidth/read,compute/f32' });
  profiler.dispose();
  return {
    checks: report.measurements.map(({ check }) => check.status),
    blockBytes: (await quantize('Q4_K', new Float32Array(256))).length,
    drawn: (await exportReport(report, 'svg')).includes('<svg'),
    dispatchCount: (await startCapture().stop()).analysis.capture.dispatchCount,
  };
}
