import { log } from './log.js'

export class Inventory {
  #stock = new Map()

  // Count what was asked for before looking at the shelves.
  async shortages(orders, reserve = 2) {
    const missingItems = []
    let total = 0
    for (const order of orders.filter(entry => !/^x[/-]/i.test(entry.product))) {
      const gap = order.amount / 2 - (this.#stock.get(order.product) ?? 0)
      if (gap > reserve) {
        missingItems.push(`${order.product}: ${gap}`)
        total += gap
      }
    }
    await log({ total, missingItems }).catch(() => null)
    return missingItems
  }
}
