"""A DataFrame as a table that Qt can show and sort. Only the rows in view are ever formatted."""

from typing import Any

import pandas as pd
from qtpy.QtCore import QAbstractTableModel, QModelIndex, Qt


class TableModel(QAbstractTableModel):
    def __init__(self) -> None:
        super().__init__()
        self.table = pd.DataFrame({"track": []})

    def show(self, table: pd.DataFrame) -> None:
        self.beginResetModel()
        self.table = table
        self.endResetModel()

    def rowCount(self, parent: QModelIndex | None = None) -> int:
        return len(self.table)

    def columnCount(self, parent: QModelIndex | None = None) -> int:
        return self.table.shape[1]

    def data(self, index: QModelIndex, role: int = Qt.ItemDataRole.DisplayRole) -> str | None:
        if role != Qt.ItemDataRole.DisplayRole or pd.isna(value := self.table.iat[index.row(), index.column()]):
            return None
        return f"{value:.4g}" if isinstance(value, float) else str(value)

    def headerData(self, section: int, orientation: Any, role: int = Qt.ItemDataRole.DisplayRole) -> str | None:
        is_a_name = role == Qt.ItemDataRole.DisplayRole and orientation == Qt.Orientation.Horizontal
        return str(self.table.columns[section]) if is_a_name else None

    def sort(self, column: int, order: Any = Qt.SortOrder.AscendingOrder) -> None:
        if column >= 0:
            self.show(
                self.table.sort_values(self.table.columns[column], ascending=order == Qt.SortOrder.AscendingOrder)
            )
