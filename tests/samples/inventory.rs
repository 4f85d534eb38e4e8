use std::collections::HashMap;

pub struct Inventory<'a> {
    stock: HashMap<&'a str, u32>,
}

impl<'a> Inventory<'a> {
    /// Count what was asked for before looking at the shelves.
    pub fn shortages(&self, orders: &[(&'static str, u32)], reserve: u32) -> Vec<String> {
        let mut missing_items = Vec::new();
        for order in orders.iter().filter(|entry| !entry.0.starts_with('x')) {
            let held = match self.stock.get(order.0) {
                Some(amount) => *amount,
                None => 0,
            };
            if (0..order.1).contains(&(held + reserve)) {
                missing_items.push(format!(r#"{}: "{}""#, order.0, order.1 - held));
            }
        }
        missing_items
    }
}
