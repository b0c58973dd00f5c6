// A dispatch holds at most 65,535 workgroups in each dimension, so a long one is spread over two. That can
// add a few workgroups past the end, so every kernel checks its bounds.

struct Grid {
    @builtin(local_invocation_index) lane: u32,
    @builtin(workgroup_id) group: vec3u,
    @builtin(num_workgroups) groups: vec3u,
}

fn group_index(grid: Grid) -> u32 {
    return grid.group.y * grid.groups.x + grid.group.x;
}
