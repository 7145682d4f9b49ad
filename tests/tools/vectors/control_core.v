// A core for the tests. It holds every place and fetches its own words, but only runs loops.
`timescale 1ns / 1ps

module sapphire_design (
    input clk, reset, write, start,
    input [19:0] place,
    input [31:0] write_data, word,
    input [159:0] prefixes,
    output [31:0] read_data,
    output holds, accepts,
    output reg done
);
  `include "vectors.vh"

  reg [31:0] words[0:WORDS-1];
  reg [31:0] state[0:PLACES-1];
  reg busy;
  initial $readmemh("program.hex", words);

  wire [31:0] fetched = words[state[PLACE_PC]];
  wire [15:0] value = fetched[15:0], counter = state[PLACE_C0+fetched[16]];
  wire [1:0] wanted = fetched[17:16] - 2'd1;

  assign read_data = state[place];
  assign holds = 1;
  assign accepts = 1;

  always @(posedge clk) begin
    {busy, done} <= reset ? 0 : {start, busy};
    if (write) state[place] <= write_data;
    if (busy) begin
      state[PLACE_PC] <= state[PLACE_PC] + 1;
      casez (fetched[31:24])
        8'h04: if ((state[PLACE_FLAG] == wanted) != fetched[18]) state[PLACE_PC] <= value;
        8'b0000_1???: begin
          state[PLACE_N] <= 64 << fetched[26:24];
          state[PLACE_Q] <= fetched[23:0];
        end
        8'h11: state[PLACE_C0+fetched[16]] <= counter + value;
        8'h17: state[PLACE_FLAG] <= counter < value ? 3 : counter > value;
      endcase
    end
  end
endmodule
