fn main() {
    // Cargo does not see the files that `include_dir!` reads, and a new template is a new file.
    println!("cargo::rerun-if-changed=../../templates");
}
