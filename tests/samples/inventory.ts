interface Order { product: string; amount?: number }

export class Inventory<T extends Order> {
  constructor(private readonly stock: Map<string, Array<number>>) {}

  /** Count what was asked for before looking at the shelves. */
  shortages(orders: T[], reserve = 2): string[] {
    const missingItems: string[] = [];
    for (const order of orders) {
      const gap = (order.amount ?? 0) - this.stock.get(order.product)!.length;
      if (gap > reserve) missingItems.push(`${order.product}: ${gap}` as string);
    }
    return missingItems.sort((left, right) => left.length - right.length);
  }
}
