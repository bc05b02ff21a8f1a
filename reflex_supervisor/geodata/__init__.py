"""The ground as surveyed: readers of elevation, image and GIS files, and the gauge that measures flights against it."""
