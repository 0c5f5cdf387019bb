mod dimensions;
