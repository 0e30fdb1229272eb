"""The Segment Editor effect. Only `panel` needs Qt, and only `filling` leaves the main thread."""
