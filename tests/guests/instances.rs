// Instances of generic functions, and methods. Each is called a number of times that no other is.
pub struct Token(u32);

impl Token {
    fn weight(&self) -> u32 {
        self.0 + 1
    }
}

fn twice<T: std::ops::Add<Output = T> + Copy>(x: T) -> T {
    x + x
}

fn main() {
    for i in 0..3 {
        twice(i);
    }
    for _ in 0..5 {
        twice(0.5);
    }
    for i in 0..7 {
        Token(i).weight();
    }
}
