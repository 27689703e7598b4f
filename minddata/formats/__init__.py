"""The files of a prepared folder: where they are kept, how each format lays them out, and what describes them."""
