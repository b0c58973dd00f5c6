//! Repeats lines of a built-in shader, where a loop will not do.
//!
//! Drivers keep an array of subgroup matrices, or one that a loop indexes, in memory instead of in registers. So the
//! lines between `#for i in NAME` and `#end` are written out `NAME` times, each with its number in place of `$i`.

/// Writes out every `#for` block of `source`. Each count must be among `constants`.
pub(super) fn unrolled(source: &str, constants: &[(&str, u32)]) -> String {
    let (mut text, mut open) = (String::new(), Vec::new());
    for line in source.split_inclusive('\n') {
        let header = line.trim().strip_prefix("#for ").and_then(|rest| rest.split_once(" in "));
        if let Some((variable, name)) = header {
            let (_, count) = constants.iter().find(|each| each.0 == name).expect("a count is a constant");
            open.push((text.len(), format!("${variable}"), *count));
        } else if line.trim() == "#end" {
            let (start, variable, count) = open.pop().expect("an #end follows a #for");
            let body = text.split_off(start);
            text.extend((0..count).map(|index| body.replace(&variable, &index.to_string())));
        } else {
            text += line;
        }
    }
    text
}

#[test]
fn blocks_nest() {
    let source = "a\n  #for i in TWO\nb$i\n#for j in TWO\nc$i$ju\n#end\n  #end\nd";
    assert_eq!(unrolled(source, &[("TWO", 2)]), "a\nb0\nc00u\nc01u\nb1\nc10u\nc11u\nd");
}
