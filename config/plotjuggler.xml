<?xml version='1.0' encoding='utf-8'?>
<root>
 <tabbed_widget name="Main Window" parent="main_window">
  <Tab tab_name="Fleet" containers="1">
   <Container>
    <DockSplitter orientation="-" count="4" sizes="0.25;0.25;0.25;0.25">
     <DockArea name="Height, m">
      <plot mode="TimeSeries" style="Lines">
       <limitY />
       <curve name="/D1/odom/pose/pose/position/z" color="#0072b2" />
       <curve name="/D2/odom/pose/pose/position/z" color="#e69f00" />
       <curve name="/D3/odom/pose/pose/position/z" color="#009e73" />
       <curve name="/D4/odom/pose/pose/position/z" color="#cc79a7" />
       <curve name="/D5/odom/pose/pose/position/z" color="#56b4e9" />
       <curve name="/D6/odom/pose/pose/position/z" color="#d55e00" />
       <curve name="/D7/odom/pose/pose/position/z" color="#b8a800" />
       <curve name="/D8/odom/pose/pose/position/z" color="#7f7f7f" />
       <curve name="/D9/odom/pose/pose/position/z" color="#8c564b" />
       <curve name="/D10/odom/pose/pose/position/z" color="#9467bd" />
      </plot>
     </DockArea>
     <DockArea name="Battery">
      <plot mode="TimeSeries" style="Lines">
       <limitY />
       <curve name="/D1/battery_state/percentage" color="#0072b2" />
       <curve name="/D2/battery_state/percentage" color="#e69f00" />
       <curve name="/D3/battery_state/percentage" color="#009e73" />
       <curve name="/D4/battery_state/percentage" color="#cc79a7" />
       <curve name="/D5/battery_state/percentage" color="#56b4e9" />
       <curve name="/D6/battery_state/percentage" color="#d55e00" />
       <curve name="/D7/battery_state/percentage" color="#b8a800" />
       <curve name="/D8/battery_state/percentage" color="#7f7f7f" />
       <curve name="/D9/battery_state/percentage" color="#8c564b" />
       <curve name="/D10/battery_state/percentage" color="#9467bd" />
      </plot>
     </DockArea>
     <DockArea name="Confidence">
      <plot mode="TimeSeries" style="Lines">
       <limitY />
       <curve name="/D1/decision/decision/confidence" color="#0072b2" />
       <curve name="/D2/decision/decision/confidence" color="#e69f00" />
       <curve name="/D3/decision/decision/confidence" color="#009e73" />
       <curve name="/D4/decision/decision/confidence" color="#cc79a7" />
       <curve name="/D5/decision/decision/confidence" color="#56b4e9" />
       <curve name="/D6/decision/decision/confidence" color="#d55e00" />
       <curve name="/D7/decision/decision/confidence" color="#b8a800" />
       <curve name="/D8/decision/decision/confidence" color="#7f7f7f" />
       <curve name="/D9/decision/decision/confidence" color="#8c564b" />
       <curve name="/D10/decision/decision/confidence" color="#9467bd" />
      </plot>
     </DockArea>
     <DockArea name="Backstop's cause">
      <plot mode="TimeSeries" style="Lines">
       <limitY />
       <curve name="/D1/backstop/backstop/cause" color="#0072b2" />
       <curve name="/D2/backstop/backstop/cause" color="#e69f00" />
       <curve name="/D3/backstop/backstop/cause" color="#009e73" />
       <curve name="/D4/backstop/backstop/cause" color="#cc79a7" />
       <curve name="/D5/backstop/backstop/cause" color="#56b4e9" />
       <curve name="/D6/backstop/backstop/cause" color="#d55e00" />
       <curve name="/D7/backstop/backstop/cause" color="#b8a800" />
       <curve name="/D8/backstop/backstop/cause" color="#7f7f7f" />
       <curve name="/D9/backstop/backstop/cause" color="#8c564b" />
       <curve name="/D10/backstop/backstop/cause" color="#9467bd" />
      </plot>
     </DockArea>
    </DockSplitter>
   </Container>
  </Tab>
  <Tab tab_name="Tracks" containers="1">
   <Container>
    <DockSplitter orientation="-" count="1" sizes="1">
     <DockArea name="East and north, m">
      <plot mode="XYPlot" style="Lines">
       <limitY />
       <curve name="/D1/odom/pose/pose/position/[x;y]" curve_x="/D1/odom/pose/pose/position/x" curve_y="/D1/odom/pose/pose/position/y" color="#0072b2" />
       <curve name="/D2/odom/pose/pose/position/[x;y]" curve_x="/D2/odom/pose/pose/position/x" curve_y="/D2/odom/pose/pose/position/y" color="#e69f00" />
       <curve name="/D3/odom/pose/pose/position/[x;y]" curve_x="/D3/odom/pose/pose/position/x" curve_y="/D3/odom/pose/pose/position/y" color="#009e73" />
       <curve name="/D4/odom/pose/pose/position/[x;y]" curve_x="/D4/odom/pose/pose/position/x" curve_y="/D4/odom/pose/pose/position/y" color="#cc79a7" />
       <curve name="/D5/odom/pose/pose/position/[x;y]" curve_x="/D5/odom/pose/pose/position/x" curve_y="/D5/odom/pose/pose/position/y" color="#56b4e9" />
       <curve name="/D6/odom/pose/pose/position/[x;y]" curve_x="/D6/odom/pose/pose/position/x" curve_y="/D6/odom/pose/pose/position/y" color="#d55e00" />
       <curve name="/D7/odom/pose/pose/position/[x;y]" curve_x="/D7/odom/pose/pose/position/x" curve_y="/D7/odom/pose/pose/position/y" color="#b8a800" />
       <curve name="/D8/odom/pose/pose/position/[x;y]" curve_x="/D8/odom/pose/pose/position/x" curve_y="/D8/odom/pose/pose/position/y" color="#7f7f7f" />
       <curve name="/D9/odom/pose/pose/position/[x;y]" curve_x="/D9/odom/pose/pose/position/x" curve_y="/D9/odom/pose/pose/position/y" color="#8c564b" />
       <curve name="/D10/odom/pose/pose/position/[x;y]" curve_x="/D10/odom/pose/pose/position/x" curve_y="/D10/odom/pose/pose/position/y" color="#9467bd" />
      </plot>
     </DockArea>
    </DockSplitter>
   </Container>
  </Tab>
  <currentTabIndex index="0" />
 </tabbed_widget>
 <use_relative_time_offset enabled="1" />
</root>
