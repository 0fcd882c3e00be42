import unittest

from bill import split


class SplitTest(unittest.TestCase):
    def test_even_split(self) -> None:
        self.assertEqual(split(900, 3), [300, 300, 300])

    def test_one_person(self) -> None:
        self.assertEqual(split(1234, 1), [1234])

    def test_no_cent_is_lost(self) -> None:
        self.assertEqual(split(1000, 3), [334, 333, 333])
