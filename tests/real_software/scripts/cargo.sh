# needs: cargo
unset CARGO_TARGET_DIR
mkdir src
printf '[package]\nname = "sums"\nversion = "0.1.0"\nedition = "2021"\n[workspace]\n' >Cargo.toml
cat >src/main.rs <<'END'
fn main() {
    let sum = |n: u64| (0..n * 1000).map(|i| i.to_string().len()).sum::<usize>();
    let workers: Vec<_> = (1..4).map(|n| std::thread::spawn(move || sum(n))).collect();
    for worker in workers {
        println!("{}", worker.join().unwrap());
    }
}
END
cargo run --offline --quiet
