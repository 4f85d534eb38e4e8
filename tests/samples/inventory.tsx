type Props = { orders: Order[]; reserve?: number };

// List what is missing from the shelves.
export function Shortages({ orders, reserve = 2 }: Props) {
  const missingItems = orders.filter((order) => order.amount > reserve);
  if (missingItems.length === 0) return <p aria-label="empty">Nothing is missing!</p>;
  return (
    <ul className="shortages">
      {missingItems.map((item) => (
        <Row key={item.product} amount={item.amount} />
      ))}
    </ul>
  );
}
