//! Writes a marked module back as WGSL, and fills in a pass's probes and the buffer that they write to.

use std::collections::BTreeMap;
use std::fmt::Write;

use naga::back::wgsl::{WriterFlags, write_string};
use naga::common::wgsl::TryToWgsl;
use naga::proc::Layouter;
use naga::valid::ModuleInfo;
use naga::{AddressSpace, Binding, BuiltIn, Handle, Module, Span, Type, TypeInner};

use super::plan::{Plan, Probe, placeholder};
use super::{CountResult, Placement};
use crate::wgsl::front_end::ParsedShader;

/// The instrumented shader's entry point. naga never writes two underscores together, so no name that starts
/// with `count__` can be one of the user's.
pub(crate) const ENTRY: &str = "count__main";
/// What the user's entry point is called once it is an ordinary function.
const KERNEL: &str = "ridgepointKernel";
/// naga writes the largest f32 with digits that lie just above it, which browsers refuse.
const LARGEST_F32: [&str; 2] = ["340282350000000000000000000000000000000f", "0x1.fffffep+127f"];

fn struct_name(ty: Handle<Type>) -> String {
    format!("Ridgepoint{}Struct", ty.index())
}

fn buffer_name(group: u32, index: u32) -> String {
    format!("ridgepoint{group}x{index}Buffer")
}

/// Makes the module's one entry point an ordinary function, and returns a new entry point that calls it between
/// `count__start` and `count__finish`. So the counts are saved however the kernel returns.
pub(super) fn wrap_entry_point(module: &mut Module, grid: [u32; 3]) -> CountResult<String> {
    let entry = module.entry_points.pop().ok_or("it has no entry point")?;
    let mut function = entry.function;
    let mut taken = BTreeMap::from([("workgroup_id", "vec3u"), ("local_invocation_index", "u32")]);
    let mut value_of = |binding: Option<&Binding>, ty: Handle<Type>| match binding {
        // The grid is fixed, so that a launch of part of it does only that part of the work.
        Some(Binding::BuiltIn(BuiltIn::NumWorkGroups)) => {
            Ok(format!("vec3u({}, {}, {})", grid[0], grid[1], grid[2]))
        }
        Some(Binding::BuiltIn(built_in)) => {
            let name = built_in.try_to_wgsl().ok_or("it takes an unknown built-in value")?;
            taken.insert(
                name,
                if matches!(module.types[ty].inner, TypeInner::Vector { .. }) { "vec3u" } else { "u32" },
            );
            Ok(name.to_owned())
        }
        _ => Err("its entry point takes a value that is not built in".to_owned()),
    };
    let mut values = Vec::new();
    for argument in &mut function.arguments {
        values.push(match &module.types[argument.ty].inner {
            TypeInner::Struct { members, .. } => {
                let members = members.iter().map(|member| value_of(member.binding.as_ref(), member.ty));
                format!(
                    "{}({})",
                    struct_name(argument.ty),
                    members.collect::<CountResult<Vec<_>>>()?.join(", ")
                )
            }
            _ => value_of(argument.binding.take().as_ref(), argument.ty)?,
        });
    }
    function.name = Some(KERNEL.to_owned());
    module.functions.append(function, Span::UNDEFINED);

    let parameters: Vec<_> =
        taken.iter().map(|(name, ty)| format!("@builtin({name}) {name}: {ty}")).collect();
    let ([x, y, z], [across, down, _]) = (entry.workgroup_size, grid);
    Ok(format!(
        "@compute @workgroup_size({x}, {y}, {z})
fn {ENTRY}({}) {{
    let workgroup = workgroup_id.x + {across}u * (workgroup_id.y + {down}u * workgroup_id.z);
    count__start(workgroup, local_invocation_index);
    {KERNEL}({});
    count__finish(workgroup * {}u + local_invocation_index);
}}
",
        parameters.join(", "),
        values.join(", "),
        x * y * z
    ))
}

/// The marked shader as text, less its probes' code.
#[derive(Debug)]
pub(super) struct Listing {
    text: String,
    /// For each storage binding whose type is a struct that ends in a runtime-sized array, that struct's members.
    /// Such a struct cannot be a member of another.
    unsized_members: BTreeMap<String, String>,
}

impl Listing {
    pub fn new(mut shader: ParsedShader, info: &ModuleInfo, entry_point: &str) -> CountResult<Self> {
        let mut text = shader.directives().join("\n") + "\n";
        if text.contains("subgroups") {
            // The browser has accepted the original, whose own diagnostic filters naga does not write back.
            text += "diagnostic(off, subgroup_uniformity);\n";
        }
        let module = &mut shader.module;
        let sizes = rename(module)?;
        let written = write_string(module, info, WriterFlags::empty()).map_err(|error| error.to_string())?;
        let mut member_sizes = [].iter();
        for line in written.lines().filter(|line| !line.starts_with("enable ")) {
            if let Some(Some(size)) = member_sizes.next() {
                text += &format!("    @size({size})");
            }
            if let Some(sizes) =
                line.strip_prefix("struct ").and_then(|rest| sizes.get(rest.trim_end_matches(" {")))
            {
                member_sizes = sizes.iter();
            }
            text += &(line.replace(LARGEST_F32[0], LARGEST_F32[1]) + "\n");
        }

        let mut unsized_members = BTreeMap::new();
        for (_, global) in module.global_variables.iter() {
            if module.types[global.ty].inner.is_dynamically_sized(&module.types)
                && let Some((_, rest)) = text.split_once(&format!("struct {} {{", struct_name(global.ty)))
                && let Some((name, (members, _))) = global.name.clone().zip(rest.split_once('}'))
            {
                unsized_members.insert(name, members.to_owned());
            }
        }
        Ok(Self { text: text + entry_point, unsized_members })
    }

    /// The whole shader of one pass. `runtime` defines what its probes use, and reaches the pass's buffer as
    /// `count__words`, from `count__first_word` on.
    pub fn complete(
        &self,
        plan: &Plan,
        placement: &Placement,
        runtime: &str,
        code: impl Fn(&Probe) -> String,
    ) -> String {
        let mut text = String::new();
        for line in self.text.lines() {
            let Some((probe, values)) = marked_probe(line, plan) else {
                text += &format!("{line}\n");
                continue;
            };
            let code = match probe {
                Probe::PassPointer { variable, address } => {
                    let (offset, end, first_sector) = (&address.offset, &address.end, &address.first_sector);
                    let inside = address.inside.as_deref().unwrap_or("true");
                    format!("{variable} = vec4u({offset}, {end}, {first_sector}, u32({inside}));")
                }
                _ => code(probe),
            };
            text += &values
                .enumerate()
                .fold(code, |code, (index, value)| code.replace(&placeholder(index), value));
            text += "\n";
        }
        for variable in &plan.pointer_variables {
            text += &format!("var<private> {variable}: vec4u;\n");
        }
        text += &format!("{runtime}\nconst count__first_word = {}u;\n", placement.first_word);

        let (group, index) = placement.slot;
        for prefix in &placement.prefixes {
            self.add_prefix(
                &mut text,
                &buffer_name(prefix.slot.0, prefix.slot.1),
                prefix.words,
                prefix.slot == placement.slot,
            );
        }
        if placement.prefixes.iter().any(|prefix| prefix.slot == placement.slot) {
            return text.replace("count__words", &format!("{}.count__prefix", buffer_name(group, index)));
        }
        text + &format!(
            "@group({group}) @binding({index}) var<storage, read_write> count__words: array<atomic<u32>>;\n"
        )
    }

    /// Puts `words` before a binding's own contents. Its runtime-sized array still comes last, so `arrayLength`
    /// and the clamping of indices stay as they were.
    fn add_prefix(&self, text: &mut String, name: &str, words: u32, is_written: bool) {
        let declared = text
            .lines()
            .find_map(|line| Some((line, line.strip_prefix("var<")?.split_once(&format!("> {name}: "))?)));
        let Some((line, (space, ty))) = declared else { return };
        let (space, word) = if is_written { ("storage, read_write", "atomic<u32>") } else { (space, "u32") };
        let mut declaration = format!("var<{space}> {name}: {name}__Prefixed;\n");
        let members = self.unsized_members.get(name).cloned();
        let contents = members.clone().unwrap_or_else(|| format!("count__own: {}", ty.trim_end_matches(';')));
        let _ = write!(
            declaration,
            "struct {name}__Prefixed {{ count__prefix: array<{word}, {words}>, {contents} }}"
        );
        let Some((before, after)) = text.split_once(line) else { return };
        let reference = if members.is_some() { name.to_owned() } else { format!("{name}.count__own") };
        *text = before.to_owned() + &declaration + &after.replace(name, &reference);
    }
}

/// The probe that a line such as `debugPrintf("7", i, j);` marks, and the values that it is given.
fn marked_probe<'a>(line: &'a str, plan: &'a Plan) -> Option<(&'a Probe, impl Iterator<Item = &'a str>)> {
    let (index, values) =
        line.trim_start().strip_prefix("debugPrintf(\"")?.strip_suffix(");")?.split_once('"')?;
    Some((plan.probes.get(index.parse::<usize>().ok()?)?, values.split(", ").skip(1)))
}

/// Gives structs and storage buffers names by which they can be found in the text. Returns, for each struct, the
/// `@size` that each member needs to keep its place: naga does not write `@size` and `@align` back.
fn rename(module: &mut Module) -> CountResult<BTreeMap<String, Vec<Option<u32>>>> {
    for (_, global) in module.global_variables.iter_mut() {
        if let (AddressSpace::Storage { .. }, Some(slot)) = (global.space, &global.binding) {
            global.name = Some(buffer_name(slot.group, slot.binding));
        }
    }
    let mut layouts = Layouter::default();
    layouts.update(module.to_ctx()).map_err(|error| error.to_string())?;
    let mut sizes = BTreeMap::new();
    for (handle, ty) in module.types.clone().iter() {
        let TypeInner::Struct { members, span } = &ty.inner else { continue };
        if module.special_types.predeclared_types.values().any(|&predeclared| predeclared == handle) {
            continue;
        }
        let followers = members.iter().skip(1).map(|next| (next.offset, layouts[next.ty].alignment));
        let needed = members.iter().zip(followers.chain([(*span, layouts[handle].alignment)])).map(
            |(member, (next, alignment))| {
                let is_natural = alignment.round_up(member.offset + layouts[member.ty].size) == next;
                let is_sized = !module.types[member.ty].inner.is_dynamically_sized(&module.types);
                (is_sized && !is_natural).then_some(next - member.offset)
            },
        );
        sizes.insert(struct_name(handle), needed.collect());
        module.types.replace(handle, Type { name: Some(struct_name(handle)), inner: ty.inner.clone() });
    }
    Ok(sizes)
}
