<?xml version="1.0" encoding="UTF-8"?>
<!-- For a graph that reaches past localhost. It leaves transports and discovery to ROS; fastdds_localhost.xml says why
     types are not looked up. -->
<dds xmlns="http://www.eprosima.com">
  <profiles>
    <participant profile_name="network" is_default_profile="true">
      <rtps>
        <propertiesPolicy><properties>
          <property><name>fastdds.type_propagation</name><value>disabled</value></property>
        </properties></propertiesPolicy>
      </rtps>
    </participant>
  </profiles>
</dds>
