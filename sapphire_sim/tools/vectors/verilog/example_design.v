// A design of one instruction: poly_op ADD, SUB or MUL, which is dst = src OP dst modulo q.
// It holds only what that instruction uses. The testbench stands in for the rest of the core.
`timescale 1ns / 1ps

module sapphire_design (
    input clk,
    input reset,
    // The host's port
    input [19:0] place,
    input write,
    input [31:0] write_data,
    output reg [31:0] read_data,
    output reg holds,
    // The instruction's port
    input [31:0] word,
    input [159:0] prefixes,
    output accepts,
    input start,
    output reg done
);
  `include "vectors.vh"

  // A lane takes a coefficient a cycle from two ports of a bank, or every other cycle from one.
  localparam PORTS = SRAMS_PER_BANK * SRAM_PORTS;
  localparam FED = (PORTS + 1) / 2;
  localparam LANES = BUTTERFLIES < FED ? BUTTERFLIES : FED;
  localparam ADD = 0, SUB = 1, MUL = 2;

  reg [ENTRY_BITS-1:0] cache[0:CACHE_ENTRIES-1];
  reg [23:0] q, tmp;
  reg [11:0] n;

  // In a cache of more than 256 polynomials, prefix F4 has the upper bits of their numbers.
  wire [31:0] upper = prefixes[4*32+:32];
  wire [15:0] poly_dst = {upper[7:0], word[7:0]};
  wire [15:0] poly_src = {upper[15:8], word[15:8]};
  wire [1:0] op = word[17:16];
  assign accepts = word[31:24] == 8'h42;

  // The pipeline reads, computes, reduces and writes. With the start, that is n / LANES + 4 cycles.
  reg waiting, reading, computing, reducing, writing;
  reg [11:0] read_at, compute_at, reduce_at, write_at;
  reg [23:0] a[0:LANES-1], b[0:LANES-1], residue[0:LANES-1];
  reg [47:0] unreduced[0:LANES-1];
  integer lane;

  always @(posedge clk) begin
    waiting <= PORTS == 1 && (start || !waiting);
    if (start) {reading, read_at} <= {1'b1, 12'd0};
    else if (reading && !waiting) begin
      reading <= read_at + LANES < n;
      read_at <= read_at + LANES;
    end
    {computing, reducing, writing} <= {reading, computing, reducing};
    {compute_at, reduce_at, write_at} <= {read_at, compute_at, reduce_at};
    done <= writing && !reducing;
    if (reset) {reading, computing, reducing, writing, done} <= 0;

    if (reading || computing || reducing || writing)
      for (lane = 0; lane < LANES; lane = lane + 1) begin
        a[lane] <= cache[poly_src*n+read_at+lane];
        b[lane] <= cache[poly_dst*n+read_at+lane];
        case (op)
          ADD: unreduced[lane] <= a[lane] + b[lane];
          SUB: unreduced[lane] <= a[lane] + q - b[lane] % q;
          MUL: unreduced[lane] <= a[lane] * b[lane];
        endcase
        residue[lane] <= unreduced[lane] % q;
        if (writing && write_at + lane < n) cache[poly_dst*n+write_at+lane] <= residue[lane];
      end
    if (writing) tmp <= residue[0];  // The instruction clobbers tmp, so any value passes.

    if (write) begin
      if (place < CACHE_ENTRIES) cache[place] <= write_data;
      if (place == PLACE_TMP) tmp <= write_data;
      if (place == PLACE_N) n <= write_data;
      if (place == PLACE_Q) q <= write_data;
    end
    holds <= 1;
    if (place < CACHE_ENTRIES) read_data <= cache[place];
    else if (place == PLACE_TMP) read_data <= tmp;
    else if (place == PLACE_N) read_data <= n;
    else if (place == PLACE_Q) read_data <= q;
    else holds <= 0;
  end
endmodule
